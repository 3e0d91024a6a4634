export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 200;
/** For a host to enforce at the wire. The stores answer larger sets too. */
export const MAX_IDS_PER_QUERY = 100;
/** For an id, a version or range, a tenant, a subject and a search term. */
export const MAX_NAME_LENGTH = 255;
