import { type Level, type Logger, pino, stdSerializers } from 'pino';

export interface LogLine {
  level: Level;
  msg?: string;
  url?: string;
}

/** A logger that hands each line to `hear`. The engine tells its reasons and warnings to a log, and nowhere else. */
export function listeningLog(hear: (line: LogLine) => void): Logger {
  return pino(
    {
      level: 'debug',
      base: null,
      timestamp: false,
      serializers: stdSerializers,
      formatters: { level: (level) => ({ level }) },
    },
    { write: (json) => hear(JSON.parse(json)) },
  );
}
