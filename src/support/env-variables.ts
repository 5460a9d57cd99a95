/** As in `process.env`. The library's types use it, so it must not need Node's. */
export type EnvVariables = Record<string, string | undefined>;
