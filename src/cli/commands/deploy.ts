import type { Command } from 'commander';
import type { DeployedSpider } from '../../cluster/client/deployed.js';
import { type GlobalFlags, type ParamFlags, paramOption } from '../flags.js';
import { print, printJson, say, table } from '../terminal.js';
import { clientAction } from '../with-client.js';

function shownParams({ params }: DeployedSpider): string {
  if (!params) return 'not declared';
  const each = Object.entries(params).map(([name, param]) =>
    param.required ? name : `[${name}${param.default === undefined ? '' : `=${param.default}`}]`,
  );
  return each.join(' ') || 'none';
}

export function defineDeploy(deploy: Command): void {
  deploy
    .argument('<spider>', "the spider's file")
    .addOption(paramOption('an example of a param, used only to check that the spider loads; repeatable'));
  clientAction(deploy, async (client, { json, param }: GlobalFlags & ParamFlags, file: string) => {
    const spider = await client.deployed.add(file, param);
    if (json) return printJson(spider);
    say(`deployed ${spider.name}, version ${spider.version}; its params: ${shownParams(spider)}`);
    if (param) say('the values of -p were only used to check it; give them again when you start it');
  });
}

export function defineDeployments(command: Command): void {
  clientAction(command, async (client, { json }) => {
    const spiders = await client.deployed.list();
    if (json) return printJson(spiders);
    if (!spiders.length) return say('no spider is deployed; deploy one with "crawl-cluster deploy FILE"');
    const rows = spiders.map((spider) => [spider.name, spider.version, spider.deployedAt, shownParams(spider)]);
    return print(table([['SPIDER', 'VERSION', 'DEPLOYED', 'PARAMS'], ...rows]));
  });
}

export function defineUndeploy(command: Command): void {
  command.argument('<name>', "the spider's name");
  clientAction(command, async (client, { json }, name: string) => {
    await client.deployed.remove(name);
    return json ? printJson({ name }) : say(`${name} is no longer deployed`);
  });
}
