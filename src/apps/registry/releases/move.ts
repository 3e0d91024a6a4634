// One app's part in a release: the step for the store, the change for people, and the way back.
import { isDeepStrictEqual } from "node:util";
import { OVERLAY_FIELDS } from "../../model/lifecycle.ts";
import { comparePrecedence } from "../../model/semver.ts";
import type {
  Adoption,
  AppVersion,
  LifecycleOverlay,
  ReleaseChange,
  ReleaseStep,
  Standing,
} from "../../types.ts";
import { risksBetween } from "./risks.ts";

type Numbering = Pick<AppVersion, "id" | "version" | "registeredAt">;
/** A version's number, and what tells it from a later one of that number. */
export type Mark = [version: string, registeredAt: string];
type BeforeAndAfter<Value> = [before: Value, after: Value];

/** What an app is to be. Whatever it leaves out stays. */
export interface Target extends Pick<ReleaseStep, "owner" | "retired" | "withdrawn" | "overlay"> {
  /** With its description, the move's risks are found. */
  latest: AppVersion | Numbering;
  /** `null` for none. */
  adoption?: Adoption | null;
  /** Whether versions are stored with it. */
  adds?: boolean;
}

/** What a release did to an app. It is stored with the release. */
export interface Undo {
  id: string;
  /** Absent if the app was only adopted. Before, there was no version if the app is new. */
  latest?: [before: Mark | null, after: Mark];
  retired?: BeforeAndAfter<boolean>;
  adoption?: BeforeAndAfter<Adoption | null>;
  overlay?: BeforeAndAfter<LifecycleOverlay>;
  /** As the target set them, and not by the rule for `latest`. */
  withdrawn?: ReleaseStep["withdrawn"];
}

/** `from` is the app's latest version now. `undefined` if the app is as `target` wants it. */
export function moveOf(standing: Standing | undefined, from: AppVersion | undefined, target: Target) {
  const { latest, owner, retired, adds } = target;
  const { id, version: to } = latest;
  const isWithdrawn = new Set(standing?.versions.filter((ref) => ref.withdrawn).map((ref) => ref.version));
  const flips = Object.entries(target.withdrawn ?? {}).filter(
    ([version, wanted]) => version !== to && isWithdrawn.has(version) !== wanted,
  );
  const overlay = differing(standing?.overlay ?? {}, target.overlay);
  const adoption = differing(standing?.adoption ?? null, target.adoption);
  const step: ReleaseStep = {
    id,
    owner,
    latest: to,
    retired,
    overlay: overlay?.[1],
    adoption: adoption ? (adoption[1] ?? undefined) : standing?.adoption,
    withdrawn: Object.fromEntries(
      standing && isBackwards(standing, to) ? [...flips, [standing.latest, true]] : flips,
    ),
  };
  const isSame =
    standing?.latest === to && standing.retired === retired && !adds && !overlay && flips.length === 0;
  if (isSame) return adoption && { step, undo: { id, adoption } };

  const type = typeOf(standing, retired);
  const change: ReleaseChange = {
    id,
    type,
    ...(type !== "added" && { from: standing?.latest }),
    ...(type !== "retired" && { to }),
    risks: from && from.version !== to && !retired && "manifest" in latest ? risksBetween(from, latest) : [],
  };
  const undo: Undo = {
    id,
    latest: [from ? markOf(from) : null, markOf(latest)],
    // A rollback retires a new app, and leaves the rest of it alone.
    retired: [standing?.retired ?? true, retired],
    ...(standing && {
      adoption,
      overlay,
      withdrawn: flips.length > 0 ? Object.fromEntries(flips) : undefined,
    }),
  };
  return { step: { ...step, type }, change, undo };
}

/** What a rollback restores beside `latest` and retirement: only what nobody has set otherwise since. */
export function settingsBefore(
  { adoption, overlay, withdrawn = {} }: Undo,
  standing: Standing,
): Pick<Target, "adoption" | "overlay" | "withdrawn"> {
  const fields = OVERLAY_FIELDS.map((field) => [
    field,
    (overlay && overlay[1][field] === standing.overlay[field] ? overlay[0] : standing.overlay)[field],
  ]);
  const flipped = standing.versions.filter(({ version }) => Object.hasOwn(withdrawn, version));
  return {
    adoption: adoption && isDeepStrictEqual(adoption[1], standing.adoption ?? null) ? adoption[0] : undefined,
    overlay: Object.fromEntries(fields.filter(([, value]) => value)),
    withdrawn: Object.fromEntries(flipped.map(({ version }) => [version, !withdrawn[version]])),
  };
}

export function markOf({ version, registeredAt }: Numbering): Mark {
  return [version, registeredAt];
}

function differing<Value>(now: Value, wanted: Value | undefined): BeforeAndAfter<Value> | undefined {
  return wanted === undefined || isDeepStrictEqual(now, wanted) ? undefined : [now, wanted];
}

function typeOf(standing: Standing | undefined, retired: boolean): ReleaseChange["type"] {
  if (!standing) return "added";
  if (standing.retired === retired) return "updated";
  return retired ? "retired" : "added";
}

/** Downwards, or to an earlier revision. A version that is not stored yet counts as the last. */
function isBackwards({ latest, versions }: Standing, to: string): boolean {
  const indexOf = (wanted: string) => versions.findIndex(({ version }) => version === wanted);
  return (comparePrecedence(to, latest) || indexOf(latest) - indexOf(to)) < 0;
}
