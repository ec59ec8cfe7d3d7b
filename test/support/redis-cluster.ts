import { type RedisCluster, startRedisCluster } from '../../fixtures/redis-cluster.js';
import type { GroupOptions } from '../../fixtures/redis-group.js';

/** A Redis Cluster that is quick to replace a master only during `failover`. At other times, one has merely stalled. */
export async function startSteadyCluster(options?: GroupOptions): Promise<RedisCluster> {
  const cluster = await startRedisCluster(options);
  const allowSilence = (ms: number) =>
    Promise.all(cluster.nodes.map((node) => cluster.ask(node, 'CONFIG', 'SET', 'cluster-node-timeout', ms)));
  await allowSilence(30_000);
  return {
    ...cluster,
    async failover(key) {
      await allowSilence(1000);
      await cluster.failover(key);
      await allowSilence(30_000);
    },
  };
}
