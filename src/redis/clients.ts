import { readFileSync } from 'node:fs';
import { Cluster, Redis } from 'ioredis';
import { InputError, messageOf } from '../util/errors.js';
import { pipelineWrites } from './resending.js';
import type { RedisClient } from './scripts.js';
import type { RedisAddress } from './url.js';

const SLOTS_REFRESH_MS = 5000;

const backOff = (tries: number): number => Math.min(tries * 100, 1000);

/** A client that reconnects to `address` for ever. It is not connected yet. */
export function clientFor(address: RedisAddress): RedisClient {
  if (address.kind === 'cluster') return clusterClient(address);
  const { kind, hosts, name, db, query } = address;
  const options = nodeOptions(address);
  const viaSentinels = {
    sentinels: hosts,
    name,
    sentinelUsername: query.sentinelUsername,
    sentinelPassword: query.sentinelPassword,
    sentinelTLS: options.tls,
    enableTLSForSentinelMode: address.tls,
    sentinelCommandTimeout: query.connectTimeout,
    sentinelRetryStrategy: backOff,
    sentinelReconnectStrategy: backOff,
    failoverDetector: true,
  };
  const redis = new Redis({
    ...options,
    ...(kind === 'sentinel' ? viaSentinels : hosts[0]),
    db,
    maxRetriesPerRequest: null,
    retryStrategy: backOff,
    // The master has become a replica. A new connection finds its successor, and 2 sends the command there.
    reconnectOnError: ({ message }) => /^READONLY |-READONLY /.test(message) && 2,
  });
  pipelineWrites(redis);
  return redis;
}

/** A client for each sentinel or node that the URL names, which tries once. */
export function probeClientsFor(address: RedisAddress): Redis[] {
  const { kind, hosts, query } = address;
  const login = kind === 'sentinel' && { username: query.sentinelUsername, password: query.sentinelPassword };
  return hosts.map((host) => new Redis({ ...nodeOptions(address), ...host, ...login, retryStrategy: null }));
}

function clusterClient(address: RedisAddress): Cluster {
  const cluster = new Cluster(address.hosts, {
    redisOptions: nodeOptions(address),
    lazyConnect: true,
    enableReadyCheck: false,
    clusterRetryStrategy: backOff,
    // A script is told to try again for as long as its slot migrates.
    maxRedirections: Number.POSITIVE_INFINITY,
    retryDelayOnMoved: 10,
    slotsRefreshTimeout: address.query.connectTimeout,
    // A certificate is checked against the name, so the name must not be replaced by its address.
    dnsLookup: (host, found) => found(null, host),
  });
  cluster.on('+node', pipelineWrites);
  // A master that hangs closes no connection, so only asking shows that it was replaced.
  const refresh = () => cluster.refreshSlotsCache((error) => error && isReady() && cluster.disconnect(true));
  const isReady = () => cluster.status === 'ready';
  const timer = setInterval(() => isReady() && refresh(), SLOTS_REFRESH_MS).unref();
  cluster.once('end', () => clearInterval(timer));
  return cluster;
}

function nodeOptions({ username, password, tls, query }: RedisAddress) {
  const { connectTimeout, commandTimeout, keepAlive, family } = query;
  const file = (option: 'ca' | 'cert' | 'key') => {
    try {
      return query[option] && readFileSync(query[option]);
    } catch (error) {
      throw new InputError(`can't read the Redis URL's ${option} file (${messageOf(error)}); give a PEM file's path`);
    }
  };
  return {
    username,
    password,
    connectTimeout,
    commandTimeout,
    keepAlive,
    family,
    tls: tls ? { ca: file('ca'), cert: file('cert'), key: file('key') } : undefined,
    protocol: 2 as const,
    lazyConnect: true,
    // It needs INFO, which an ACL may deny. A command that meets a server still loading is sent again.
    enableReadyCheck: false,
  };
}
