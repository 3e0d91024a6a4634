import { invalidQuery, quote } from "../../core/errors.ts";

const PROVIDERS = ["github", "gitlab", "bitbucket"] as const;
export type Provider = (typeof PROVIDERS)[number];

export interface RemoteRef {
  scheme: Provider;
  /** `owner/repo`; on GitLab, `group/subgroup/repo` too. */
  repository: string;
  /** A branch, tag or commit. */
  gitRef: string | undefined;
  subPath: string;
}

export interface LocalRef {
  scheme: "file";
  /** Whether it was written without `file:`. */
  bare: boolean;
  path: string;
  subPath: string;
}

export type SourceRef = RemoteRef | LocalRef;

const MAX_REF_LENGTH = 4096;
const SCHEME = /^([a-z][a-z0-9+.-]*):/;
const NAME = /^(?!\.+$)[\w.-]+$/;
/** What git forbids in a ref's name, as far as it matters here. It also keeps a password out of a ref. */
const GIT_REF_SEGMENT = /^(?!\.\.?$)[^\s~^:?*[\\]+$/;
const FORMS = "a folder, github:owner/repo, gitlab:group/repo or bitbucket:owner/repo";

export function isLocalRef(ref: string): boolean {
  return (SCHEME.exec(ref)?.[1] ?? "file") === "file";
}

export function checkSpelling(ref: string): void {
  if (ref.length > MAX_REF_LENGTH) throw badRef(ref, `it is longer than ${MAX_REF_LENGTH} characters`);
  if (/[\p{Cc}\p{Cs}]/u.test(ref)) throw badRef(ref, "it holds a control character or a lone surrogate");
}

export function parseRef(ref: unknown): SourceRef {
  if (typeof ref !== "string" || ref === "") throw badRef(ref, `give ${FORMS}`);
  checkSpelling(ref);
  const [location, subPath = ""] = splitAt(ref, ref.indexOf("#"));
  const scheme = SCHEME.exec(location)?.[1];
  const rest = scheme ? location.slice(scheme.length + 1) : location;
  if (!scheme || scheme === "file") {
    if (rest === "") throw badRef(ref, "it names no folder");
    if (/^[a-z]+:\/\//i.test(rest)) throw badRef(ref, `give ${FORMS}`);
    return { scheme: "file", bare: !scheme, path: rest, subPath };
  }
  const provider = PROVIDERS.find((name) => name === scheme);
  if (!provider) throw badRef(ref, `the scheme ${quote(scheme)} is not supported. Give ${FORMS}`);

  const nested = provider === "gitlab";
  const [repository, gitRef] = splitAt(rest, nested ? rest.lastIndexOf("@") : rest.indexOf("@"));
  const names = repository.split("/");
  if (names.length < 2 || (names.length > 2 && !nested) || !names.every((name) => NAME.test(name))) {
    throw badRef(ref, `expected ${provider}:${nested ? "group" : "owner"}/repo[@ref][#sub/path]`);
  }
  if (gitRef?.split("/").some((segment) => !GIT_REF_SEGMENT.test(segment))) {
    throw badRef(ref, 'what follows "@" is not a branch, tag or commit');
  }
  return { scheme: provider, repository, gitRef, subPath };
}

export function formatRef(ref: SourceRef): string {
  const subPath = ref.subPath && `#${ref.subPath}`;
  if (ref.scheme === "file") return `${ref.bare ? "" : "file:"}${ref.path}${subPath}`;
  return `${ref.scheme}:${ref.repository}${ref.gitRef ? `@${ref.gitRef}` : ""}${subPath}`;
}

function splitAt(text: string, index: number): [string, string?] {
  return index < 0 ? [text] : [text.slice(0, index), text.slice(index + 1)];
}

function badRef(ref: unknown, problem: string): Error {
  const shown = typeof ref === "string" ? withoutSecrets(ref.slice(0, MAX_REF_LENGTH)) : ref;
  return invalidQuery(`${quote(shown)} is not a source reference: ${problem}`);
}

/** A pasted URL can carry a credential before its host, or in its query. */
function withoutSecrets(ref: string): string {
  return ref.replace(/(:\/*)[^/]*@/, "$1…@").replace(/\?.*/s, "?…");
}
