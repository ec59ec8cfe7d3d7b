import { hash } from 'node:crypto';
import { canonical } from '../../items/pipeline/serialise.js';
import { refuseEviction } from '../../redis/durability.js';
import { bundleSpider } from '../../spider/bundle.js';
import type { Params } from '../../spider/context.js';
import type { DeclaredParams } from '../../spider/settings/params.js';
import { WrongState } from '../../util/errors.js';
import type { Deployment } from '../registry/deployments.js';
import { key } from '../registry/scripts.js';
import { shortHash } from '../registry/task-record.js';
import { deploy } from '../submission/deployment.js';
import type { SubmissionServices } from '../submission/dry-load.js';
import type { SubmitOptions } from '../submission/options.js';
import { validateProvisional } from '../submission/provisional.js';
import { allocateId, createTask, registerDurably } from '../submission/submission.js';
import { settingsIn } from '../submission/task-spider.js';

const RECEIPT_KEPT_SECONDS = 7 * 24 * 3600;

/** This is a stored format: only add to it. */
interface Receipt {
  taskid: number;
  /** A hash of what was asked for. */
  request: string;
  created?: true;
}

export interface DeployedSpider {
  name: string;
  version: string;
  deployedAt: string;
  job?: true;
  /** Null if it declares none, and so takes any. */
  params: DeclaredParams | null;
}

export class AlreadyStarted extends WrongState {
  constructor(readonly taskid: number) {
    super(`this Idempotency-Key started task ${taskid}, with another request; use a new key for a new task`);
  }
}

function shown({ name, bundle, deployedAt, layout, params }: Deployment): DeployedSpider {
  return {
    name,
    version: shortHash(bundle),
    deployedAt: new Date(deployedAt).toISOString(),
    job: settingsIn(layout).kind === 'job' || undefined,
    params: params ?? null,
  };
}

/** The spiders that can be started by name. Only `add` runs a spider's code. */
export class DeployedSpiders {
  constructor(private readonly services: SubmissionServices) {}

  async add(file: string, examples: Params = {}): Promise<DeployedSpider> {
    const { registry } = this.services;
    await refuseEviction(registry.redis);
    const deployment = await deploy(this.services, await bundleSpider(file), examples);
    registry.rdbSaver.request();
    return shown(deployment);
  }

  async list(): Promise<DeployedSpider[]> {
    return (await this.services.registry.deployments.all()).map(shown);
  }

  remove(name: string): Promise<void> {
    return this.services.registry.deployments.remove(name);
  }

  /** Returns the new task's id, or that of the task which this key has started before. */
  async start(name: string, options: SubmitOptions, idempotencyKey?: string): Promise<number> {
    const { registry } = this.services;
    if (idempotencyKey !== undefined) return this.#startOnce(name, options, idempotencyKey);
    return (await createTask(registry, await validateProvisional(registry, name, options))).id;
  }

  /**
   * Creates one task for a key, however often and in however many processes it is called. A call that stopped half-way
   * is finished by the next.
   */
  async #startOnce(name: string, options: SubmitOptions, idempotencyKey: string): Promise<number> {
    const { registry } = this.services;
    const { redis } = registry;
    const receiptKey = key(`request:${hash('sha256', idempotencyKey)}`);
    const request = hash('sha256', canonical({ name, options }));
    const stored = await redis.get(receiptKey);
    if (stored === null) {
      await validateProvisional(registry, name, options);
      const receipt: Receipt = { taskid: await allocateId(registry), request };
      await registry.durably('nothing was submitted', () =>
        redis.set(receiptKey, JSON.stringify(receipt), 'EX', RECEIPT_KEPT_SECONDS, 'NX'),
      );
      return this.#startOnce(name, options, idempotencyKey);
    }
    const receipt: Receipt = JSON.parse(stored);
    const { taskid } = receipt;
    if (receipt.request !== request) throw new AlreadyStarted(taskid);
    if (receipt.created) return taskid;
    if (await registry.find(taskid)) await registerDurably(registry, taskid, () => registry.touch(taskid));
    else await createTask(registry, { ...(await validateProvisional(registry, name, options)), shared: true }, taskid);
    await redis.set(receiptKey, JSON.stringify({ ...receipt, created: true }), 'EX', RECEIPT_KEPT_SECONDS);
    return taskid;
  }
}
