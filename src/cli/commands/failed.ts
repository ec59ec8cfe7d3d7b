import type { Command } from 'commander';
import { serialise } from '../../items/pipeline/serialise.js';
import { withTaskId } from '../flags.js';
import { print } from '../terminal.js';
import { clientAction } from '../with-client.js';

export function defineFailed(command: Command): void {
  clientAction(withTaskId(command), async (client, _, id: number) => {
    for await (const failure of client.failed(id)) await print(serialise(failure));
  });
}
