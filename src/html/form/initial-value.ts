const NUMBER = /^-?(\d+|\d*\.\d+)(e[-+]?\d+)?$/i;
const DATE = String.raw`\d{4,}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`;
const TIME = String.raw`([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,3})?)?`;

/** An input of one of these types is empty unless its value has this form. */
const FORMS = new Map([
  ['number', NUMBER],
  ['date', new RegExp(`^${DATE}$`)],
  ['time', new RegExp(`^${TIME}$`)],
  ['datetime-local', new RegExp(`^${DATE}[T ]${TIME}$`)],
  ['month', /^\d{4,}-(0[1-9]|1[0-2])$/],
  ['week', /^\d{4,}-W(0[1-9]|[1-4]\d|5[0-3])$/],
]);

/** The value that a browser makes of an input's or a button's attributes. */
export function initialValue(type: string, attributes: Record<string, string>): string {
  const { value = '' } = attributes;
  if (type === 'checkbox' || type === 'radio') return attributes.value ?? 'on';
  if (/^(hidden|submit|image|reset|button)$/.test(type)) return value;
  if (type === 'range') return String(rangeValue(attributes));
  if (type === 'color') return /^#[\da-f]{6}$/i.test(value) ? value.toLowerCase() : '#000000';
  if (FORMS.has(type)) return FORMS.get(type)?.test(value) ? value.replace(' ', 'T') : '';
  const line = value.replace(/[\r\n]/g, '');
  return type === 'url' || type === 'email' ? line.trim() : line;
}

function rangeValue(attributes: Record<string, string>): number {
  const numberIn = (name: string): number | undefined =>
    NUMBER.test(attributes[name] ?? '') ? Number(attributes[name]) : undefined;
  const min = numberIn('min') ?? 0;
  const max = Math.max(min, numberIn('max') ?? 100);
  const value = Math.min(max, Math.max(min, numberIn('value') ?? (min + max) / 2));
  if (attributes.step?.toLowerCase() === 'any') return value;
  const step = Math.max(0, numberIn('step') ?? 0) || 1;
  const base = numberIn('min') ?? numberIn('value') ?? 0;
  const nearest = base + Math.round((value - base) / step) * step;
  const within = nearest > max ? nearest - step : nearest < min ? nearest + step : nearest;
  return Number(within.toPrecision(15));
}
