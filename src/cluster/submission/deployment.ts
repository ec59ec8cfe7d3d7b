import { isDeepStrictEqual } from 'node:util';
import { toRules } from '../../engine/task.js';
import * as extensions from '../../extensions.js';
import type { Bundle } from '../../spider/bundle.js';
import type { Params } from '../../spider/context.js';
import { loadDeclaredParams } from '../../spider/load.js';
import { withPlaceholders } from '../../spider/secret.js';
import { TRACKING_PARAMS } from '../../spider/settings/dedupe.js';
import type { DeclaredParam, DeclaredParams, ParamType } from '../../spider/settings/params.js';
import type { Spider } from '../../spider/spider.js';
import type { StoredWebhook } from '../../spider/webhook.js';
import { InputError } from '../../util/errors.js';
import { redacted, SECRET_NAME } from '../../util/redaction.js';
import type { Deployment } from '../registry/deployments.js';
import type { Registry } from '../registry/registry.js';
import { dryApi, dryLoad, type SubmissionServices } from './dry-load.js';
import { signDeployment, signedWebhooks, storeWebhooks, verifyDeployment } from './signing.js';
import { describeLayout, layoutChange } from './task-spider.js';

type StandIns = Record<ParamType, string>;

const STAND_INS: StandIns = {
  string: 'example',
  number: '1',
  integer: '1',
  boolean: 'false',
  url: 'https://a.invalid',
};
const OTHER_STAND_INS: StandIns = {
  string: 'other',
  number: '2',
  integer: '2',
  boolean: 'true',
  url: 'https://b.invalid',
};

/** Checks a spider by loading it, and registers it under its name. `examples` are params for that check alone. */
export async function deploy(services: SubmissionServices, bundle: Bundle, examples: Params): Promise<Deployment> {
  const { registry, api } = services;
  const declared = await loadDeclaredParams(bundle, { ...dryApi(api), proxyList: () => [] });
  const spider = await loadWithStandIns(services, bundle, declared, examples, STAND_INS);
  // The spider may refuse these values, which says nothing of the first.
  const other = await loadWithStandIns(services, bundle, declared, examples, OTHER_STAND_INS).catch(() => spider);
  const change = layoutChange(describeLayout(spider), describeLayout(other), TRACKING_PARAMS);
  if (change) {
    throw new InputError(
      `its params change its ${change}, which is fixed when a spider is deployed; make that setting constant, or use submit`,
    );
  }
  const unsigned: Deployment = {
    name: spider.name,
    bundle: bundle.hash,
    deployedAt: Date.now(),
    params:
      declared && Object.fromEntries(Object.entries(declared).map(([name, param]) => [name, masked(name, param)])),
    layout: describeLayout(spider),
    rules: toRules(spider, extensions),
    readsParents: spider.readsParents || other.readsParents,
    folder: process.cwd(),
    notify: signedWebhooks(constantWebhooks(spider, other, bundle)),
  };
  const deployment = { ...unsigned, signature: signDeployment(unsigned) };
  await registry.durably('the deployment may be lost in a failover', () =>
    registry.deployments.put(deployment, bundle),
  );
  return deployment;
}

/** A webhook that the made-up params change is known only once a task has loaded. */
function constantWebhooks(one: Spider, other: Spider, bundle: Bundle): StoredWebhook[] {
  const others = storeWebhooks(other, bundle, {});
  return storeWebhooks(one, bundle, {}).map((each, at) => (isDeepStrictEqual(each, others[at]) ? each : { url: '' }));
}

/** Makes up a value for each required param that has no example. Text is tried as a word, and then as a URL. */
async function loadWithStandIns(
  services: SubmissionServices,
  bundle: Bundle,
  declared: DeclaredParams | undefined,
  examples: Params,
  given: StandIns,
): Promise<Spider> {
  const missing = Object.entries(declared ?? {}).filter(([name, { required }]) => required && !(name in examples));
  const load = (standIns: StandIns): Promise<Spider> => {
    const params = { ...Object.fromEntries(missing.map(([name, { type }]) => [name, standIns[type]])), ...examples };
    return dryLoad(services, bundle, { params });
  };
  try {
    return await load(given).catch((error) =>
      missing.length ? load({ ...given, string: given.url }) : Promise.reject(error),
    );
  } catch (error) {
    if (!(error instanceof InputError) || (declared && !missing.length)) throw error;
    throw new InputError(`${error.message}. If it needs params to load, give examples with -p`);
  }
}

function masked(name: string, param: DeclaredParam): DeclaredParam {
  if (typeof param.default !== 'string' || !param.default) return param;
  return { ...param, default: SECRET_NAME.test(name) ? '***' : redacted(withPlaceholders(param.default)) };
}

/** A deployment and its code, which may be trusted as far as the cluster is signed. */
export async function readDeployed(
  registry: Registry,
  name: string,
): Promise<{ deployment: Deployment; bundle: Bundle }> {
  const deployment = await registry.deployments.get(name);
  const bundle = await registry.bundle(deployment.bundle);
  const isReplaced = !bundle.code && (await registry.deployments.get(name)).bundle !== bundle.hash;
  if (isReplaced) return readDeployed(registry, name);
  verifyDeployment(deployment, bundle);
  return { deployment, bundle };
}
