// spider-rs on the static shop: node spider-rs.mjs SITE. It has no selectors, so it only follows links.
import { Website } from '@spider-rs/spider-rs';

const [site] = process.argv.slice(2);

// The menu's links lead nowhere, and the other crawlers leave them alone too.
await new Website(`${site}/static/list/1`).withBlacklistUrl(['/about/']).build().crawl();
