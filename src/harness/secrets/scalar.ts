export type KeyPath = readonly (string | number)[];

/** A string, number or switch. Its span takes in its quotes. */
export interface Scalar {
  path: KeyPath;
  value: string;
  start: number;
  end: number;
}
