import type { Item } from '../spider/context.js';

type Checked<Schema> = Schema extends { '~standard': { types?: { output: infer Given } | undefined } } ? Given : never;

/** A route has one schema, or one for each item type. */
type Output<Schema> = Schema extends { '~standard': object } ? Checked<Schema> : Checked<Schema[keyof Schema]>;

/** An item travels as JSON. */
type AsJson<Value> = Value extends Date | URL
  ? string
  : Value extends object
    ? { [Key in keyof Value]: AsJson<Value[Key]> }
    : Value;

type Declared<Schemas> = { [Route in keyof Schemas]: Output<Schemas[Route]> }[keyof Schemas];

/** The items of a spider whose routes have these schemas. A route with none is taken to emit nothing, unless all are so. */
export type CrawledItem<Schemas> = [Declared<Schemas>] extends [never] ? Item : AsJson<Declared<Schemas>>;
