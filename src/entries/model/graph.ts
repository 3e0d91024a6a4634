import { newSortedMap } from "./sorted-map.ts";

/** A vertex with no `rank` is a junction: it does nothing, and is passed as soon as it is free. */
export interface Vertex {
  readonly rank?: string;
  /** The vertices that must wait for this one. */
  readonly followers: Vertex[];
}

/** Each ranked vertex after those it waits for, lowest free rank first; `undefined` if there is a cycle. */
export function sortTopologically(vertices: readonly Vertex[]): Vertex[] | undefined {
  const waits = new Map(vertices.map((vertex) => [vertex, 0]));
  for (const { followers } of vertices) {
    for (const follower of followers) waits.set(follower, (waits.get(follower) as number) + 1);
  }
  const freeJunctions: Vertex[] = [];
  const free = newSortedMap<string, Vertex>();
  const markFree = (vertex: Vertex) =>
    vertex.rank === undefined ? freeJunctions.push(vertex) : free.set(vertex.rank, vertex);
  for (const [vertex, count] of waits) if (count === 0) markFree(vertex);

  const sorted: Vertex[] = [];
  for (let left = vertices.length; left > 0; left--) {
    let vertex = freeJunctions.pop();
    if (!vertex) {
      const rank = free.minKey();
      if (rank === undefined) return undefined;
      vertex = free.get(rank) as Vertex;
      free.delete(rank);
      sorted.push(vertex);
    }
    for (const follower of vertex.followers) {
      const count = (waits.get(follower) as number) - 1;
      waits.set(follower, count);
      if (count === 0) markFree(follower);
    }
  }
  return sorted;
}

/** Tarjan's strongly connected components, on a stack of its own because chains can be very long. */
export function verticesOnCycles(vertices: readonly Vertex[]): Set<Vertex> {
  const onCycles = new Set<Vertex>();
  /** A vertex's place in `open`, or infinity once its component is closed. */
  const places = new Map<Vertex, number>();
  const open: Vertex[] = [];
  const enter = (vertex: Vertex) => {
    const place = open.push(vertex) - 1;
    places.set(vertex, place);
    return { place, lowest: place, followers: vertex.followers.values() };
  };
  for (const start of vertices) {
    const path = places.has(start) ? [] : [enter(start)];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const follower = top.followers.next().value;
      if (follower) {
        const place = places.get(follower);
        if (place === undefined) path.push(enter(follower));
        else top.lowest = Math.min(top.lowest, place);
        continue;
      }
      path.pop();
      const parent = path.at(-1);
      if (parent) parent.lowest = Math.min(parent.lowest, top.lowest);
      if (top.lowest < top.place) continue;
      const component = open.splice(top.place);
      for (const member of component) {
        places.set(member, Number.POSITIVE_INFINITY);
        if (component.length > 1) onCycles.add(member);
      }
    }
  }
  return onCycles;
}
