import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { CLI } from '../../scripts/project.mjs';
import { signalTree } from './processes.js';
import { until } from './until.js';

export interface Options {
  env?: Record<string, string | undefined>;
  cwd?: string;
}

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

export type Command = ReturnType<typeof spawnCli>;

/** Port 1 refuses, so a test that names no Redis can never reach the developer's own. */
const NO_REDIS = 'redis://127.0.0.1:1';

/** No test needs the machine's certificates, and reading them slows the start of each process. */
const { NODE_EXTRA_CA_CERTS: _, ...INHERITED } = process.env;

/** Starts the built CLI, apart from the developer's settings. The caller ends it. */
export function spawnCli(args: string[], { env, cwd }: Options = {}) {
  const home = mkdtempSync(join(tmpdir(), 'crawl-cluster-home-'));
  const child = spawn(process.execPath, [CLI, ...args], {
    cwd: cwd ?? home,
    // Chromium's profile goes in TMPDIR, where a killed process would leave it.
    env: { ...INHERITED, XDG_CONFIG_HOME: home, TMPDIR: home, CRAWL_CLUSTER_REDIS: NO_REDIS, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const pid = child.pid as number;
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  let ended = false;
  const done = new Promise<Result>((resolve) =>
    child.once('close', async (code) => {
      ended = true;
      // A Chromium that has lost its parent may still be writing there, and a folder left behind is no failure.
      await rm(home, { recursive: true, force: true, maxRetries: 5 }).catch(() => {});
      resolve({ code, ...output });
    }),
  );
  const running = () => child.exitCode === null && child.signalCode === null;
  return {
    pid,
    output,
    done,
    running,
    /** Waits for `pattern` on stderr. */
    async logged(pattern: RegExp): Promise<void> {
      await until(() => ended || pattern.test(output.stderr)).catch(() => {});
      expect(output.stderr).toMatch(pattern);
    },
    /** Signals the top process alone, as a service manager does, and waits for its end. */
    stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Result> {
      child.kill(signal);
      return done;
    },
    /** `kill -9` of the process and all that it started, as when a machine dies. */
    kill(): Promise<Result> {
      if (running()) signalTree(pid, 'SIGKILL');
      return done;
    },
  };
}

/** Starts a command that is killed, at the latest, when the current test ends. */
export function startCli(args: string[], options?: Options): Command {
  const command = spawnCli(args, options);
  onTestFinished(async () => void (await command.kill()));
  return command;
}

export const cli = (args: string[], options?: Options): Promise<Result> => startCli(args, options).done;

const exitingWith =
  (code: number) =>
  async (args: string[], options?: Options): Promise<Result> => {
    const result = await cli(args, options);
    expect(result.code, `crawl-cluster ${args.join(' ')}\n${result.stderr}`).toBe(code);
    return result;
  };

/** Runs a command that must succeed. */
export const ok = exitingWith(0);
/** Runs one whose run must finish, and lack something. */
export const incomplete = exitingWith(3);

export const lines = (text: string): string[] => text.split('\n').filter(Boolean);
export const jsonLines = (text: string) => lines(text).map((line) => JSON.parse(line));

/** The items of `crawl-cluster run`. */
export const crawl = async (spider: string, ...args: string[]) =>
  jsonLines((await ok(['run', spider, ...args])).stdout);

/** Checks that a command was refused with `code`, no result, and one line that matches `message`. */
export function expectRefusal(result: Result, code: number, message: RegExp): void {
  expect({ ...result, stderr: lines(result.stderr) }).toEqual({
    code,
    stdout: '',
    stderr: [expect.stringMatching(message)],
  });
}
