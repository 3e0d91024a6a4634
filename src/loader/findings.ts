/** What is wrong with an app. Each message is safe to print, and has no full stop. */
export interface Findings {
  /** It cannot be loaded. */
  fatal: string[];
  /** It cannot be registered, though a version that is already stored still loads. */
  errors: string[];
  warnings: string[];
}

/** Of one level. A description can hold tens of thousands of mistakes. */
const MAX_FINDINGS = 200;

export function noFindings(): Findings {
  return { fatal: [], errors: [], warnings: [] };
}

/** Stops reading `messages` once the list is full. */
export function addFindings(list: string[], messages: Iterable<string>): void {
  for (const message of messages) {
    if (list.length > MAX_FINDINGS) return;
    list.push(list.length < MAX_FINDINGS ? message : `there are more than these ${MAX_FINDINGS}`);
  }
}
