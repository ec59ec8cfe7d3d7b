import { type Command, Option } from 'commander';
import type { Schedule } from '../../cluster/scheduling/schedule.js';
import { type ScheduleFlags, shownDuration, withScheduleOptions, withTaskId } from '../flags.js';
import { print, printJson, say, table } from '../terminal.js';
import { clientAction, withClient } from '../with-client.js';

export function shownSchedule(schedule: Schedule): string {
  return 'everyMs' in schedule ? `every ${shownDuration(schedule.everyMs)}` : `${schedule.cron} (${schedule.timeZone})`;
}

export function defineSchedule(command: Command): void {
  withScheduleOptions(withTaskId(command))
    .addOption(new Option('--remove', 'stop its schedule').conflicts(['every', 'cron', 'timezone']))
    .action((id: number, { every, cron, timezone, remove }: ScheduleFlags & { remove?: boolean }) => {
      if (every === undefined && cron === undefined && !remove)
        command.error('error: give --every, --cron or --remove');
      return withClient(command, async (client, { json }) => {
        if (remove) {
          await client.unschedule(id);
          return json ? printJson({ taskid: id }) : say(`task ${id} has no schedule now`);
        }
        const set = await client.schedule(id, { everyMs: every, cron, timeZone: timezone });
        return json ? printJson({ taskid: id, ...set }) : say(`task ${id} runs next at ${set.next}`);
      });
    });
}

export function defineSchedules(command: Command): void {
  clientAction(command, async (client, { json }) => {
    const schedules = await client.schedules();
    const rows = schedules.map((each) => [each.taskid, each.name, shownSchedule(each), each.next]);
    return json ? printJson(schedules) : print(table([['ID', 'SPIDER', 'SCHEDULE', 'NEXT'], ...rows]));
  });
}
