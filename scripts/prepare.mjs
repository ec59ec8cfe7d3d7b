// npm runs this when it packs the project, installs it from git, or installs its packages in a clone.
import { basename } from 'node:path';
import { fail, ROOT } from './project.mjs';

// For a global install from git, npm links its temporary clone into place, unpacks over the link, and deletes the clone.
const { npm_config_global: global, npm_config_install_links: copies } = process.env;
if (global === 'true' && copies !== 'true' && basename(ROOT).startsWith('git-clone')) {
  fail("npm can't build a git URL for a global install as it stands; add --install-links to the command");
}

// The build's own npm and npx must work in this folder.
delete process.env.npm_config_global;
await import('./build.mjs');
