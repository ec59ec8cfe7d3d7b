// These work on the text of a URL, since parsing one for each page would cost more than all the rest.
import { PAGING_NAME } from '../../engine/page/paging.js';

export interface Param {
  name: string;
  value: string;
  /** As it stands in the URL, with the "?", "&" or ";" before it. */
  text: string;
}

export const MONTH_NAMES =
  'jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?';
const PARAM = /[?&;]([^?&;=#/]+)=([^&;#?]*)/g;
const VARYING = new RegExp(`(?<==)[^&;#?]*|(?<!%\\w?)\\d+|\\b(?:${MONTH_NAMES})\\b`, 'gi');
const SESSION_NAME = /^(?:phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid|sess_?id)$/i;
const WHOLE_PAGING_NAME = new RegExp(`^(?:${PAGING_NAME})$`, 'i');
const DATE_NAME = /^(?:[ymd]|ym|yr|\w*(?:year|month|week|day|date))$/i;

export const isSessionName = (name: string): boolean => SESSION_NAME.test(name);
export const isPagingName = (name: string): boolean => WHOLE_PAGING_NAME.test(name);
export const isDateName = (name: string): boolean => DATE_NAME.test(name);
/** Whether a value looks made by a machine, as an id or a timestamp does. */
export const isToken = (value: string): boolean => value.length >= 16 || (value.length >= 8 && /\d/.test(value));

/** Those of the query, and those after a ";". */
export function parseParams(url: string): Param[] {
  const params: Param[] = [];
  for (let match = PARAM.exec(url); match; match = PARAM.exec(url))
    params.push({ text: match[0], name: match[1] as string, value: match[2] as string });
  return params;
}

/** Takes the values of the named parameters, and of well-known session ids, out of a URL, or out of text that holds URLs. */
export function withoutValues(text: string, names: readonly string[] = []): string {
  return text.replace(/([?&;])([^?&;=#/\s"]+)=[^&;#?\s"]*/g, (all, mark, name) =>
    names.includes(name) || isSessionName(name) ? `${mark}${name}=` : all,
  );
}

export const findPathStart = (url: string): number => url.indexOf('/', 'https://'.length);

/** The URL with "*" for each number, month and parameter's value. */
export function toPattern(url: string): string {
  const start = findPathStart(url);
  return url.slice(0, start) + url.slice(start).replace(VARYING, '*');
}

/** As a warning shows it: with no scheme or login, and not too long. */
export function shown(url: string): string {
  const short = url.replace(/^\w+:\/\/(?:[^/]*@)?/, '');
  return short.length > 150 ? `${short.slice(0, 150)}...` : short;
}
