// The fields and sorted-set members of the app registry. lua/includes/app-members.lua states the same for Lua.
// They are text of one character a byte, with a zero byte between their parts.
import { bytesOf, positionOfHex } from "../../apps/model/position.ts";
import type { Row } from "../../apps/model/row.ts";
import { UNSCOPED_KEY } from "../../apps/model/scope.ts";
import { precedenceKey } from "../../apps/model/semver.ts";
import type { Order } from "../../apps/query/order.ts";
import type { VersionRef } from "../../apps/types.ts";
import { sha1 } from "../../core/hash.ts";
import { randomId } from "../../core/random-id.ts";

/** A row's two members in one order: in its owner's range, and in the unscoped one. */
export function orderMembers(row: Row, byName: boolean): string[] {
  const keyAndId = byName
    ? bytesOf(row.namePosition).toString("latin1").slice(0, -1)
    : `${row.updatedAtUs}\0${row.id}`;
  return [row.scope, UNSCOPED_KEY].map((scope) => `${Buffer.from(scope).toString("latin1")}\0${keyAndId}`);
}

export function idOfOrderMember(member: string): string {
  return member.slice(member.lastIndexOf("\0") + 1);
}

export function scopeOfOrderMember(member: string): string {
  return Buffer.from(member.split("\0", 1).join(), "latin1").toString();
}

/** A position by recency leaves the id out. */
export function positionOfOrderMember(member: Buffer, byName: boolean): string {
  const start = member.indexOf(0) + 1;
  const end = byName ? -1 : member.indexOf(0, start);
  return positionOfHex(`${member.toString("hex", start, end < 0 ? undefined : end)}00`);
}

/** Within a scope's range, what sorts between the member at a position or cursor and the next in `order`. */
export function orderBoundAfter(order: Order, position: string): Buffer {
  const bytes = bytesOf(position);
  // Never empty, which lua/get-range.lua would take for the start.
  return order.descending
    ? bytes.subarray(0, Math.max(1, bytes.length - 1))
    : Buffer.concat([bytes, Buffer.of(0xff)]);
}

/** Starts the fields and members of an app's versions, and differs each time that its id is registered anew. */
export function versionPrefix(id: string, registeredAtUs: number | string): string {
  return `${id}\0${registeredAtUs}\0`;
}

/** `marks` is when the version was stored, which format 1 does not say, and then "!" if it is withdrawn. */
export interface MarkedRef extends VersionRef {
  marks: string;
}

export function versionMember(prefix: string, { version, writeId, marks }: MarkedRef): string {
  return `${prefix}${precedenceKey(version)}\0${marks && `~${marks}\0`}${version}\0${writeId}`;
}

/** Of a field of the version records, `rest` is the version. */
export function splitVersionPrefix(fieldOrMember: string) {
  const [id = "", registeredAtUs = "", ...rest] = fieldOrMember.split("\0");
  return { id, registeredAtUs, prefix: versionPrefix(id, registeredAtUs), rest };
}

export function refOfVersionMember(id: string, member: string): MarkedRef {
  const [before = "", version = "", writeId = ""] = member.split("\0").slice(-3);
  const marks = before.startsWith("~") ? before.slice(1) : "";
  return { id, version, writeId, marks, withdrawn: marks.endsWith("!") || undefined };
}

/** Starts the prefix of every upload, and sorts after that of every app. */
export const UPLOADS = "\x7f";

/** Stands for an app's version prefix while content waits for its release. It names no owner. */
export function uploadPrefix(givenUpAtUs: number, scope: string): string {
  return versionPrefix(UPLOADS + Math.floor(givenUpAtUs) + randomId(), sha1(scope));
}

/** Whether `other` is an earlier upload of the same scope. */
export function isRivalUpload(own: string, other: string): boolean {
  return other < own && splitVersionPrefix(other).registeredAtUs === splitVersionPrefix(own).registeredAtUs;
}
