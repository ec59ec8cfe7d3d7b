import * as z from 'zod';
import { callback } from '../../util/validate.js';
import type { Item } from '../context.js';
import { count } from './values.js';

/** The part of Standard Schema that is used here. zod, Valibot and ArkType all implement it. */
export interface ItemSchema<Input = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation | Promise<Validation>;
    readonly types?: { readonly input: Input } | undefined;
  };
}

export type Validation =
  { readonly value: unknown; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** Returns the item to pass on, or null to drop it. */
export type PipelineStep = (item: Item, about: { type: string }) => object | null | Promise<object | null>;

export function isSchema(value: unknown): value is ItemSchema {
  return typeof (value as Partial<ItemSchema> | undefined)?.['~standard']?.validate === 'function';
}

const keyFields = z.array(z.string().min(1)).min(1, 'name at least one field').readonly();
const schema = z.custom<ItemSchema>(isSchema, 'expected a Standard Schema, such as z.object({ ... })');

/** What becomes of the items that a handler emits. */
export const itemSettings = {
  pipeline: z.array(callback<PipelineStep>()).default([]),
  itemKey: z
    .union([keyFields, z.record(z.string(), keyFields)], "expected fields, such as ['sku'], or a list for each type")
    .optional(),
  /** Of one item, as JSON. */
  maxItemBytes: count.min(1).default(16 * 2 ** 20),
};

export const itemRouteSettings = {
  schema: z
    .union(
      [schema, z.record(z.string(), schema)],
      'expected a Standard Schema, such as z.object({ ... }), or one for each item type',
    )
    .optional(),
};
