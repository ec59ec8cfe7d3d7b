import { type Logger, pino, stdSerializers } from 'pino';
import { say } from './terminal.js';

export interface LogOptions {
  logLevel: string;
  logFormat: 'text' | 'json';
}

export function createLog({ logLevel, logFormat }: LogOptions): Logger {
  return pino(
    { level: logLevel, base: null, serializers: stdSerializers, formatters: { level: (level) => ({ level }) } },
    { write: (json) => say(logFormat === 'json' ? json.trimEnd() : asText(json)) },
  );
}

function asText(json: string): string {
  const { time, level, msg = '', stack, ...fields } = JSON.parse(json);
  const pairs = Object.entries(fields).map(
    ([name, value]) => `${name}=${typeof value === 'string' && /^\S+$/.test(value) ? value : JSON.stringify(value)}`,
  );
  const line = [
    new Date(time).toISOString().slice(11, 19),
    level.padEnd(5),
    `${msg}`.replaceAll('\n', '\\n'),
    ...pairs,
  ];
  return line.join(' ') + (stack ? `\n${stack}`.replaceAll('\n', '\n    ') : '');
}
