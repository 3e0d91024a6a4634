export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 200;
/** For a host to enforce at the wire. The stores answer larger sets too. */
export const MAX_IDS_PER_QUERY = 100;
/** For an id, a version or range, a tenant, a subject, a search term, a category and an interface id. */
export const MAX_NAME_LENGTH = 255;
/** For the categories of a version, and for its interfaces. Each may be a bucket in every replica's index. */
export const MAX_LABELS = 32;
/** For a manifest's `name` and `displayName`, which every row repeats. */
export const MAX_TITLE_LENGTH = 2000;
export const MAX_SOURCE_REF_LENGTH = 4096;
/** For a pack entry's path, which the row of an adopted app holds. */
export const MAX_ENTRY_PATH_LENGTH = 1024;
export const MAX_NOTE_LENGTH = 1000;
/** Apps that one release changes or adopts. The change log holds twice as many, so no replica has to rebuild. */
export const MAX_RELEASE_SIZE = 5000;
// lua/includes/app-history.lua repeats these two.
export const KEPT_CHANGES = 10_000;
export const KEPT_RELEASES = 50;
