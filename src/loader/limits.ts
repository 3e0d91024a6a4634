export const MIB = 2 ** 20;

export const MAX_DESCRIPTION_BYTES = 4 * MIB;
export const MAX_BUNDLE_BYTES = 8 * MIB;
/** All the files that go into one bundle, comments and types included. */
export const MAX_INPUT_BYTES = 32 * MIB;
/** One `package.json`, manifest or pack file. */
export const MAX_JSON_FILE_BYTES = 8 * MIB;
export const MAX_ICON_BYTES = 256 * 1024;
/** Bundling and evaluating one app. */
export const MAX_DESCRIBE_MS = 5000;
export const MAX_SANDBOX_BYTES = 128 * MIB;
/** The bundler is killed when it is seen to hold more, which leaves room below 512 MiB for a late look. */
export const MAX_BUNDLER_BYTES = 384 * MIB;
/** The objects and arrays of one JSON text. Each takes 2 bytes to write, and up to 100 to hold. */
export const MAX_JSON_CONTAINERS = 200_000;
export const MAX_ARCHIVE_BYTES = 512 * MIB;
export const MAX_ARCHIVE_FILES = 100_000;
