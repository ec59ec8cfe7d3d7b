import type { Command } from 'commander';
import { checkPushed } from '../../engine/system/pushed.js';
import { each, withTaskId } from '../flags.js';
import { printJson, say } from '../terminal.js';
import { readTextFile } from '../text-file.js';
import { readUrlList } from '../url-list.js';
import { withClient } from '../with-client.js';

export function definePush(command: Command): void {
  withTaskId(command)
    .argument('[urls...]', 'start URLs')
    .option(
      '--file <file>',
      'a URL on each line, or CSV with a column of URLs; other columns become meta',
      each(String),
    )
    .action((id: number, urls: string[], { file: files = [] }: { file?: string[] }) => {
      const entries = checkPushed([
        ...urls.map((entry, at) => ({ entry, place: `URL ${at + 1}` })),
        ...files.flatMap((file) =>
          readUrlList(readTextFile(file), file).map(({ entry, line }) => ({ entry, place: `${file}, line ${line}` })),
        ),
      ]);
      return withClient(command, async (client, { json }) => {
        await client.push(id, entries);
        const pushed = entries.length;
        if (json) await printJson({ taskid: id, pushed });
        else say(`pushed ${pushed} ${pushed === 1 ? 'URL' : 'URLs'} to task ${id}`);
      });
    });
}
