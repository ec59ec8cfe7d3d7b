import { type DestinationStream, type Level, type Logger, multistream, pino } from 'pino';
import { asJson, type LogLine, PINO_OPTIONS, parseLogLine } from '../cluster/monitoring/log-line.js';
import { say } from './terminal.js';

export interface LogOptions {
  logLevel: string;
  logFormat: 'text' | 'json';
}

type Line = Omit<LogLine, 'worker'>;

/** Logs to stderr. `copy` gets the same lines, and always those from `info` up, whatever the log level. */
export function createLog({ logLevel, logFormat }: LogOptions, copy?: DestinationStream): Logger {
  const format = logFormat === 'json' ? asJson : asText;
  const stderr = { write: (json: string) => say(format(parseLogLine(json))) };
  if (!copy) return pino({ ...PINO_OPTIONS, level: logLevel }, stderr);
  const level = logLevel === 'debug' ? 'debug' : 'info';
  const streams = multistream([
    { level: logLevel as Level, stream: stderr },
    { level, stream: copy },
  ]);
  return pino({ ...PINO_OPTIONS, level }, streams);
}

/** A thread's log. It hides the secrets that the thread knows, and has `relay` take each line to the main thread's log. */
export function createRelayingLog(
  least: string,
  relay: (level: Level, fields: object, message: string) => void,
): Logger {
  function write(json: string): void {
    const { level, fields, msg } = parseLogLine(json);
    relay(level as Level, fields, msg);
  }
  return pino({ ...PINO_OPTIONS, level: least }, { write });
}

export function asText({ time, level, msg, fields: { stack, ...fields } }: Line): string {
  const pairs = Object.entries(fields).map(
    ([name, value]) => `${name}=${typeof value === 'string' && /^\S+$/.test(value) ? value : JSON.stringify(value)}`,
  );
  const line = [new Date(time).toISOString().slice(11, 19), level.padEnd(5), msg, ...pairs].join(' ');
  const trace = typeof stack === 'string' ? stack : JSON.stringify(stack);
  return line.replaceAll('\n', '\\n') + (trace ? `\n${trace}`.replaceAll('\n', '\n    ') : '');
}
