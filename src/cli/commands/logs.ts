import type { Command } from 'commander';
import { type GlobalFlags, withTaskId } from '../flags.js';
import { asText } from '../log.js';
import { print, printJson } from '../terminal.js';
import { clientAction } from '../with-client.js';

export function defineLogs(command: Command): void {
  withTaskId(command).option('-f, --follow', 'keep printing until the run has ended');
  clientAction(command, async (client, { json, follow }: GlobalFlags & { follow?: boolean }, id: number) => {
    for await (const line of client.logs(id, { follow })) {
      const day = new Date(line.time).toISOString().slice(0, 10);
      await (json ? printJson(line) : print(`${day} ${asText({ ...line, msg: `[${line.worker}] ${line.msg}` })}`));
    }
  });
}
