import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ListenAddress } from '../../cluster/monitoring/listen.js';
import { Guard } from '../../dashboard/guard.js';
import { startDashboard } from '../../dashboard/server.js';
import { each } from '../flags.js';
import { listenAddress } from '../listen-address.js';
import { createLog } from '../log.js';
import { firstStopSignal } from '../signals.js';
import { print, printJson } from '../terminal.js';
import { withClient } from '../with-client.js';

const DEFAULT_ADDRESS = { host: '127.0.0.1', port: 8420 };

interface Flags {
  listen: ListenAddress;
  token?: string;
  readToken?: string;
  allowHost?: string[];
  allowPrivateAddresses?: boolean;
}

function hostName(text: string): string {
  if (/^[\w.-]+$/.test(text)) return text;
  throw new InvalidArgumentError('Give a name with no scheme or port, such as crawl.example.com.');
}

export function defineDashboard(command: Command): void {
  command
    .addOption(
      new Option('--listen <[host:]port>', 'where to serve it; any host but loopback needs a token')
        .argParser(listenAddress)
        .default(DEFAULT_ADDRESS, `${DEFAULT_ADDRESS.host}:${DEFAULT_ADDRESS.port}`),
    )
    .addOption(
      new Option('--token <token>', 'the secret that gives full access (default: a new one, in the link)').env(
        'CRAWL_CLUSTER_DASHBOARD_TOKEN',
      ),
    )
    .addOption(
      new Option('--read-token <token>', 'a second secret, which only reads').env('CRAWL_CLUSTER_DASHBOARD_READ_TOKEN'),
    )
    .option('--allow-host <name>', 'a name by which it is reached, such as that of a proxy; repeatable', each(hostName))
    .option('--allow-private-addresses', "let POST /v1/scrape read pages on the workers' own machines and networks")
    .action(({ listen, token, readToken, allowHost = [], allowPrivateAddresses }: Flags) => {
      const guard = new Guard({
        host: listen.host,
        token: token?.trim() || undefined,
        readToken: readToken?.trim() || undefined,
        allowedHosts: allowHost,
      });
      return withClient(command, async (client, flags) => {
        const dashboard = await startDashboard(client, {
          ...listen,
          guard,
          allowPrivateAddresses,
          log: createLog(flags),
        });
        const stopped = firstStopSignal();
        const { url } = dashboard;
        const link = guard.ownToken && `${url}/?token=${guard.ownToken}`;
        await (flags.json
          ? printJson({ url, token: guard.ownToken, link })
          : print(`the dashboard is at ${link ?? url}`));
        await stopped;
        dashboard.close();
      });
    });
}
