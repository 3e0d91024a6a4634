// Keys that the format would drop in silence. One that was plainly meant for something is an error.
import leven from "leven";
import { quote } from "../../core/errors.ts";
import { addFindings, type Findings } from "../findings.ts";
import { CLASSIFICATION_KEYS } from "../format/choices.ts";
import { type Declared, type Exported, HOOK_NAMES, type ListName } from "./definitions.ts";

/** Without one of these, an app is more public than it was meant to be, or cannot reach its service. */
const GUARDS = ["classification", "network", ...CLASSIFICATION_KEYS];
const NOUNS = { actions: "action", auth: "auth method", triggers: "trigger", healthChecks: "health check" };
const LIST_BY_SYNONYM = new Map([
  ["health", "healthChecks"],
  ["checks", "healthChecks"],
  ["authentication", "auth"],
  ["authMethods", "auth"],
]);

/** The one of `names` that `key` is a slip for: in case, in the order of letters, or in a letter or two. */
function meantAs(key: string, names: readonly string[]): string | undefined {
  const lettersOf = (word: string) => [...word].sort().join("");
  const written = key.toLowerCase();
  return names.find((name) => {
    const meant = name.toLowerCase();
    if (Math.abs(written.length - meant.length) > 2) return false;
    return leven(written, meant) <= (meant.length > 5 ? 2 : 1) || lettersOf(written) === lettersOf(meant);
  });
}

/** Refuses each key in `place` that misplaces or misspells a guard, which belongs in `home`. Gives the others. */
export function refuseStrayGuards(
  keys: string[],
  place: string,
  home: string,
  { errors }: Findings,
): string[] {
  return keys.filter((key) => {
    const guard = meantAs(key, GUARDS);
    if (!guard) return true;
    const path = CLASSIFICATION_KEYS.includes(guard) ? `classification.${guard}` : guard;
    addFindings(errors, [`${quote(key)} in ${place} is not read. Write it as "${path}" in ${home}`]);
    return false;
  });
}

export function reviewExports({ lists, otherKeys }: Exported, findings: Findings): void {
  const empty = Object.keys(lists).filter((list) => !lists[list as ListName]?.length);
  for (const key of otherKeys) {
    const list = meantAs(LIST_BY_SYNONYM.get(key) ?? key, empty);
    const problem = `${quote(key)} in the default export is not read`;
    if (list) addFindings(findings.errors, [`${problem}. Name it "${list}"`]);
    else addFindings(findings.warnings, [problem]);
  }
  for (const [list, noun] of Object.entries(NOUNS) as [ListName, string][]) {
    const keys = new Set<unknown>();
    for (const item of lists[list] ?? []) {
      if (!item) continue;
      const { errors, warnings } = reviewItem(list, item);
      const { key } = item.fields;
      // Two health checks with one key are refused, and two auth methods are both kept.
      if (key !== undefined && keys.has(key) && list !== "healthChecks") {
        warnings.push(`its key is used twice${list === "auth" ? "" : ", and only the last is kept"}`);
      }
      keys.add(key);
      const named = (problem: string) => `${noun} ${quote(key)}: ${problem}`;
      addFindings(findings.errors, errors.map(named));
      addFindings(findings.warnings, warnings.map(named));
    }
  }
}

function reviewItem(list: ListName, { fields, hooks, otherFunctions, nonFunctions }: Declared) {
  const absent = new Set<string>(HOOK_NAMES[list].filter((name) => !hooks.includes(name)));
  const errors: string[] = [];
  const warnings: string[] = [];
  for (const name of nonFunctions) {
    // A description shows this hook as `true`, which an author may copy.
    (name === "resolveFields" ? warnings : errors).push(`"${name}" must be a function`);
    absent.delete(name);
  }
  for (const name of otherFunctions) {
    const hook = meantAs(name, [...absent]);
    if (hook) {
      absent.delete(hook);
      errors.push(`${quote(name)} is no hook. Name it "${hook}"`);
    } else warnings.push(`${quote(name)} is no hook, so no host calls it`);
  }
  const form = list === "auth" ? "fields" : "params";
  const slip =
    !(form in fields) && Object.keys(fields).find((key) => key === "parameters" || meantAs(key, [form]));
  if (slip) warnings.push(`${quote(slip)} is not read. Name it "${form}"`);
  // The host itself carries out a control action.
  if (absent.has("execute") && fields.type !== "control") errors.push('it has no "execute" function');
  if (absent.has("test")) warnings.push('it has no "test" function');
  if (absent.has("check") && !fields.unavailable) warnings.push('it has neither "check" nor "unavailable"');
  return { errors, warnings };
}
