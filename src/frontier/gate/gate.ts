export type Gate = object;
