import { type LoggerOptions, stdSerializers } from 'pino';
import { largeIntegersAsText } from '../../util/large-integers.js';
import { redacted, SECRET_NAME } from '../../util/redaction.js';

/** One line of a task's log. This is a stored format: only add to it. */
export interface LogLine {
  /** By the worker's clock, in milliseconds since 1970. */
  time: number;
  level: string;
  worker: string;
  msg: string;
  fields: Record<string, unknown>;
}

/** Reads a line that pino wrote, and hides its secrets. */
export function parseLogLine(json: string): Omit<LogLine, 'worker'> {
  // `level` and `time` are read separately, since a spider's own fields may have those names too.
  const [head = '{', level = '', time] = /^\{"level":"(\w+)","time":(\d+),?/.exec(json) ?? [];
  const { msg = '', ...fields } = fieldsIn(`{${json.slice(head.length)}`);
  return { time: Number(time), level, msg: typeof msg === 'string' ? msg : JSON.stringify(msg), fields };
}

function fieldsIn(json: string): Record<string, unknown> {
  try {
    // Redact each value, not the JSON text: there a secret may be escaped, and a match could span a quote.
    return JSON.parse(largeIntegersAsText(json), (name, value) => {
      if (SECRET_NAME.test(name)) return '***';
      return typeof value === 'string' ? redacted(value) : value;
    });
  } catch {
    // The line may be nested too deeply, for example. Throwing would fail the request that logged it.
    return { msg: 'a line that could not be read' };
  }
}

/** Has pino write what `parseLogLine` reads. */
export const PINO_OPTIONS: LoggerOptions = {
  base: null,
  serializers: stdSerializers,
  formatters: { level: (level: string) => ({ level }) },
};

export function asJson({ time, level, msg, fields }: Omit<LogLine, 'worker'>): string {
  // A spider's fields do not replace the line's own.
  return JSON.stringify(Object.assign({ level, time }, fields, { level, time, msg }));
}
