import type { Logger } from 'pino';
import type { WorkerInfo } from '../cluster/registry/fleet.js';
import { Registry } from '../cluster/registry/registry.js';
import { SinkConnections } from '../cluster/worker/sink-connections.js';
import { type BrowserSource, createProvider } from '../fetch/browser/launch/providers.js';
import { chooseBrowserLimits } from '../fetch/browser/pool/limits.js';
import { namedSinks, placeholderSinkContext } from '../items/delivery/sinks.js';
import { mysql } from '../items/sinks/mysql/mysql.js';
import { postgres } from '../items/sinks/postgres/postgres.js';
import { openRedis } from '../redis/connection.js';
import { refuseEviction, warnOfRisks } from '../redis/durability.js';
import { isKvrocks, kvrocksSettings } from '../redis/kvrocks.js';
import { onEveryMaster } from '../redis/masters.js';
import type { RedisClient } from '../redis/scripts.js';
import { shownRedisUrl } from '../redis/url.js';
import type { Sink } from '../spider/sink.js';
import { type Spider, slotsNeededBy } from '../spider/spider.js';
import { abortable } from '../util/async.js';
import { readMessage } from '../util/errors.js';
import { countCores, readMemory } from '../util/machine.js';
import { redacted } from '../util/redaction.js';
import { listeningLog } from './listening-log.js';
import { ownPackage } from './own-package.js';
import { loadNoting, type SpiderFile } from './unset-secrets.js';

const OLDEST_TESTED_KVROCKS = '2.14';
const CHECK_WITHIN_MS = 45_000;

export interface Diagnosis {
  check: string;
  state: 'ok' | 'warning' | 'broken';
  /** What was found and, unless it is ok, how to fix it. */
  detail: string;
}

interface Patient extends BrowserSource {
  redisUrl: string;
  /** The URLs of databases to log in to. */
  databases: { mysql?: string; postgres?: string };
  spider?: SpiderFile;
}

/** Tries all that a crawl needs, and changes nothing. */
export async function* diagnose(patient: Patient): AsyncIterable<Diagnosis> {
  const { redisUrl, browserPath, browserEndpoint = [], databases, spider: given } = patient;
  const quiet = listeningLog(() => {});
  const connections = new SinkConnections(() => openRedis(redisUrl, quiet), quiet);
  const unset = new Set<string>();
  let spider: Spider | undefined;
  let redis: RedisClient | undefined;
  let registry: Registry | undefined;
  const trySink = async (sink: Sink): Promise<void> => {
    await sink.check?.(placeholderSinkContext(spider ?? { name: 'doctor', params: {} }, connections.get));
  };
  try {
    yield await examine('node', async () => checkNode());
    const sources = browserEndpoint.length
      ? browserEndpoint.map((url) => ({ browserEndpoint: [url] }))
      : [{ browserPath }];
    for (const source of sources) yield await examine('browser', (log) => checkBrowser(source, log));
    yield await examine('redis', async (log) => {
      redis = await connections.get();
      registry = await Registry.open(redis);
      const checkStore = (await isKvrocks(redis)) ? checkKvrocks : checkRedis;
      return `${shownRedisUrl(redisUrl).replace(/\?.*/, '')}: ${await checkStore(redis, log)}`;
    });
    if (given) {
      yield await examine('spider', async (log) => {
        spider = await loadNoting(given, (name) => unset.add(name));
        for (const name of unset)
          log.warn(`secret "${name}" is not set here; put it in the environment of every worker`);
        return `"${spider.name}" loads`;
      });
    }
    const reached = registry;
    if (reached) yield await examine('workers', async (log) => checkWorkers(await reached.workers(), spider, log));
    for (const [name, sink] of namedSinks(spider?.settings.sinks ?? [])) {
      yield await examine(`sink ${name}`, async (log) => {
        if (!sink.check) return 'it has no check';
        await trySink(sink);
        if (!unset.size) return 'its check passes';
        log.warn(`it was not tried if it needs ${[...unset].join(' or ')}; set that here to be sure`);
        return '';
      });
    }
    for (const name of ['mysql', 'postgres'] as const) {
      const url = databases[name];
      if (url === undefined) continue;
      yield await examine(name, async () => {
        await trySink({ mysql, postgres }[name]({ url }));
        return `${redacted(URL.parse(url)?.href ?? url).replace(/\?.*/, '')}: the login works`;
      });
    }
  } finally {
    connections.close();
    redis?.disconnect();
  }
}

/** What `look` throws is broken, and what it warns of is a warning. */
async function examine(check: string, look: (log: Logger) => Promise<string>): Promise<Diagnosis> {
  const warnings: string[] = [];
  const log = listeningLog(({ level, msg = '' }) => level === 'warn' && warnings.push(msg));
  const timeout = AbortSignal.timeout(CHECK_WITHIN_MS);
  try {
    const detail = [await abortable([timeout], look(log)), ...warnings].filter(Boolean).join('\n');
    return { check, state: warnings.length ? 'warning' : 'ok', detail: redacted(detail) };
  } catch (error) {
    const cause = timeout.aborted
      ? `no answer in ${CHECK_WITHIN_MS / 1000} s; restart it, or lighten its load`
      : readMessage(error);
    // MySQL's refusals come with no remedy.
    const fix = /^MySQL .*denied[^;]*$/.test(cause)
      ? '; correct the user and password, or GRANT ALL on the database to that user'
      : '';
    return { check, state: 'broken', detail: redacted(cause + fix) };
  }
}

const isOlder = (version: string, than: string): boolean => version.localeCompare(than, 'en', { numeric: true }) < 0;

function checkNode(): string {
  const { node } = process.versions;
  const oldest = ownPackage.engines.node.replace('>=', '');
  if (isOlder(node, oldest)) throw new Error(`${node} is too old; install Node ${oldest} or later`);
  return node;
}

function describeRoom(): string {
  const [cores, { totalBytes }] = [countCores(), readMemory()];
  const { browsers, tabs } = chooseBrowserLimits({}, cores, totalBytes);
  return `${cores} core(s) and ${Math.round(totalBytes / 2 ** 20)} MB allow up to ${browsers} browser(s) of ${tabs} tab(s)`;
}

async function checkBrowser(source: BrowserSource, log: Logger): Promise<string> {
  const { browser, remote } = await createProvider(source, log).open([]);
  try {
    const page = await browser.newPage();
    await page.setContent('<script>document.write("<h1>ready</h1>")</script>');
    await page.waitForSelector('h1', { state: 'attached' });
    if (remote && !(await remote.relayAddress()))
      log.warn(`${remote.label} can't connect back to this machine, which proxies and the private-address guard need`);
    return `Chromium ${browser.version()} ${remote ? `at ${remote.label} renders` : `starts and renders; ${describeRoom()}`}`;
  } catch (error) {
    throw new Error(
      `Chromium starts but can't render (${readMessage(error)}); give it more memory, or name another in CRAWL_CLUSTER_BROWSER`,
    );
  } finally {
    await browser.close();
  }
}

async function checkRedis(redis: RedisClient, log: Logger): Promise<string> {
  await refuseEviction(redis);
  const masters = new Set<string>();
  await onEveryMaster(redis, async (master) => {
    // An ACL may deny INFO, but not HELLO.
    const hello = (await master.call('HELLO', 2)) as string[];
    const version = hello[hello.indexOf('version') + 1] ?? '';
    const info = await master.info().catch(() => '');
    const field = (name: string): string | undefined => new RegExp(`^${name}:(.*)`, 'm').exec(info)?.[1];
    const appendOnly = field('aof_enabled') === '1' ? 'append-only' : 'not append-only';
    const eviction = Number(field('maxmemory')) ? `maxmemory-policy ${field('maxmemory_policy')}` : 'no eviction';
    masters.add(`version ${version}, ${info ? `${appendOnly}, ${eviction}` : 'its settings are hidden'}`);
  });
  await warnOfRisks(redis, log);
  return [...masters].join('; ');
}

async function checkKvrocks(redis: RedisClient, log: Logger): Promise<string> {
  const version = /^kvrocks_version:(.*)/m.exec(await redis.info('server'))?.[1] ?? '';
  if (isOlder(version, OLDEST_TESTED_KVROCKS))
    log.warn(`this version has not been tested; install ${OLDEST_TESTED_KVROCKS} or later`);
  await warnOfRisks(redis, log);
  return `Kvrocks ${version}, ${describeDurability(await kvrocksSettings(redis))}`;
}

function describeDurability(settings: Map<string, string | undefined>): string {
  if (!settings.size) return 'its settings are hidden';
  if (settings.get('rocksdb.write_options.disable_wal') === 'yes') return 'no write-ahead log';
  return settings.get('rocksdb.write_options.sync') === 'yes'
    ? 'each write is synced to disk'
    : 'writes survive a crash, but a power cut loses the last ones';
}

function checkWorkers(workers: WorkerInfo[], spider: Spider | undefined, log: Logger): string {
  if (!workers.length) {
    log.warn('none is alive, so a submitted task would wait; start one with "crawl-cluster worker"');
    return '';
  }
  for (const route of spider && !spider.job ? spider.routes.values() : []) {
    const slots = slotsNeededBy(route);
    if (!workers.some((worker) => worker[slots] > 0))
      log.warn(`none can run route "${route.name}"; start one with --${slots} above 0`);
  }
  return `${workers.length} alive: ${workers.map(({ name }) => name).join(', ')}`;
}
