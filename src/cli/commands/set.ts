import { type Command, Option } from 'commander';
import type { Changes } from '../../cluster/submission/options.js';
import { BAD_PROXY, isProxy } from '../../spider/proxy-url.js';
import { InputError } from '../../util/errors.js';
import {
  duration,
  each,
  pairs,
  paramOption,
  type ShareFlags,
  wholeNumber,
  withShareOptions,
  withTaskId,
} from '../flags.js';
import { printJson, say } from '../terminal.js';
import { readTextFile } from '../text-file.js';
import { withClient } from '../with-client.js';

const LIST_FLAGS = ['proxyList', 'proxy', 'proxyFile'];

interface Flags extends ShareFlags, Pick<Changes, 'proxy' | 'proxyList' | 'userAgent' | 'reset'> {
  concurrency?: number;
  delay?: number;
  robots?: boolean;
  proxyFile?: string;
  direct?: boolean;
  mode?: Changes['modes'];
}

export function defineSet(command: Command): void {
  withShareOptions(withTaskId(command, '[id]').addOption(paramOption()))
    .option('--concurrency <count>', 'requests at once to each host', wholeNumber(1))
    .option('--delay <duration>', 'the time between requests to each host', duration)
    .option('--robots', 'obey robots.txt')
    .option('--no-robots', 'ignore robots.txt')
    .option('--proxy <url>', 'a proxy to use; repeatable', each(String))
    .option('--proxy-file <file>', 'one proxy a line: a URL, host:port or host:port:user:password')
    .option('--proxy-list <name>', 'with an id, the list to use; with none, the list to fill')
    .addOption(new Option('--direct', 'use no proxy').conflicts(LIST_FLAGS))
    .option('--user-agent <text>', 'a user agent to send; repeatable', each(String))
    .option('--mode <route=mode>', 'browser, static or auto; repeatable', pairs('route=mode'))
    .option('--reset', "go back to the spider's own politeness, proxies, user agents and modes")
    .action((id: number | undefined, flags: Flags) => {
      const given = Object.keys(flags);
      const { proxyList: list } = flags;
      const proxy = readProxies(flags);
      if (id !== undefined) {
        if (!given.length) command.error('error: say what to set; see "crawl-cluster set --help"');
        return withClient(command, async (client, { json }) => {
          await client.set(id, { ...toChanges(flags), proxy });
          return json ? printJson(await client.stat(id)) : say(`task ${id} has its new settings`);
        });
      }
      if (list === undefined || !proxy || given.some((flag) => !LIST_FLAGS.includes(flag))) {
        return command.error("error: give a task's id, or else only --proxy-list with --proxy or --proxy-file");
      }
      return withClient(command, async (client, { json }) => {
        await client.setProxyList(list, proxy);
        const { length } = proxy;
        return json
          ? printJson({ name: list, proxies: length })
          : say(`proxy list ${list} holds ${length} ${length === 1 ? 'proxy' : 'proxies'}`);
      });
    });
}

function toChanges({ param: params, delay: delayMs, mode: modes, concurrency, robots, ...flags }: Flags): Changes {
  const { weight, priority, proxyList, userAgent, reset } = flags;
  return { params, weight, priority, politeness: { concurrency, delayMs, robots }, proxyList, userAgent, modes, reset };
}

function readProxies({ proxy, proxyFile, direct }: Flags): string[] | undefined {
  if (proxyFile === undefined) return direct ? [] : proxy;
  const urls = readTextFile(proxyFile)
    .split(/\r\n?|\n/)
    .flatMap((line, index) => {
      const url = line.trim();
      if (!url || url.startsWith('#')) return [];
      if (isProxy(url)) return url;
      throw new InputError(`${proxyFile}, line ${index + 1}: ${BAD_PROXY}`);
    });
  // An empty list would send the task's requests out directly.
  if (!urls.length) throw new InputError(`${proxyFile} holds no proxy; write one on each line`);
  return [...(proxy ?? []), ...urls];
}
