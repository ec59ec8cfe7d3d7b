import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Browser, BrowserType, LaunchOptions } from 'playwright';
import { VISITOR_DEFAULTS } from '../../../spider/settings/visitor.js';
import { Reaper } from './reaper.js';

const PROFILE_FLAG = '--user-data-dir=';
/** What Chromium, or a script that starts it, needs to find its libraries, fonts and certificates. */
const NEEDED = `PATH HOME USER LOGNAME LOCALE_ARCHIVE TZDIR DISPLAY WAYLAND_DISPLAY XAUTHORITY
  XDG_[A-Z]+_(HOME|DIRS?) FONTCONFIG_(FILE|PATH|SYSROOT) LD_LIBRARY_PATH LD_PRELOAD NIX_LD(_LIBRARY_PATH)?
  DYLD_(FALLBACK_)?LIBRARY_PATH SSL_CERT_(FILE|DIR) CHROME_DEVEL_SANDBOX CHROMIUM_FLAGS
  SYSTEMROOT SYSTEMDRIVE WINDIR USERPROFILE (LOCAL)?APPDATA PROGRAM(DATA|FILES) TEMP TMP`;
const IS_NEEDED = new RegExp(`^(${NEEDED.split(/\s+/).join('|')})$`, 'i');
/** For what a context's emulation does not reach, such as a shared worker. */
const DEFAULT_VISITOR = { TZ: VISITOR_DEFAULTS.timeZone, LANG: `${VISITOR_DEFAULTS.locale.replace('-', '_')}.UTF-8` };
/**
 * Chromium sets this to its own software driver while other threads read the environment. Adding a variable moves the
 * whole table, which now and then crashes them. Replacing one does not.
 */
const SET_LATER = { VK_ICD_FILENAMES: 'none' };

/** One start of Chromium. Its processes and temporary folders go when its first process ends, or when this one does. */
export class BrowserProcess {
  /** Holds Playwright's artifacts and Chromium's temporary files. The name is short, as a socket's path must be. */
  readonly #folder = mkdtempSync(join(resolve(tmpdir()), 'chromium-'));
  readonly #reaper = new Reaper(this.#folder);
  #leader: ChildProcess | undefined;
  #ended = false;

  async launch(chromium: BrowserType, { args = [], ...options }: LaunchOptions): Promise<Browser> {
    // Playwright does not show the process that it starts. Node announces each, and this flag tells which is ours.
    const mark = `--crawl-cluster-folder=${this.#folder}`;
    const onChild = (message: unknown): void => {
      const child = (message as { process: ChildProcess }).process;
      child.once('spawn', () => child.spawnargs.includes(mark) && this.#adopt(child));
    };
    subscribe('child_process', onChild);
    try {
      const env = { ...browserEnvironment(), ...DEFAULT_VISITOR, ...SET_LATER, TMPDIR: this.#folder };
      return await chromium.launch({ ...options, args: [...args, mark], env, artifactsDir: this.#folder });
    } catch (error) {
      this.kill();
      throw error;
    } finally {
      unsubscribe('child_process', onChild);
    }
  }

  /** Kills the whole process group, since a child that is stopped never notices that its parent has gone. */
  kill(): void {
    // Once the leader's exit has been handled, its number may be another process's.
    if (this.#ended) return;
    this.#ended = true;
    try {
      if (this.#leader?.pid) process.kill(-this.#leader.pid, 'SIGKILL');
    } catch {
      // The group is empty, or the system has no groups.
      this.#leader?.kill('SIGKILL');
    }
    try {
      // Playwright removes the profile.
      rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
    } catch {
      // The reaper tries too.
    }
    this.#reaper.finish();
  }

  #adopt(leader: ChildProcess): void {
    this.#leader = leader.once('exit', () => this.kill());
    const profile = leader.spawnargs.find((arg) => arg.startsWith(PROFILE_FLAG))?.slice(PROFILE_FLAG.length);
    this.#reaper.watch(leader.pid as number, profile ? resolve(profile) : '');
  }
}

/** A browser runs strangers' code, so it gets none of the worker's other variables, among which are its secrets. */
function browserEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => IS_NEEDED.test(name)));
}
