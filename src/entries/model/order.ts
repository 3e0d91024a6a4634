import { ascending } from "../../core/compare.ts";
import { groupBy } from "../../core/group-by.ts";
import { sortTopologically, type Vertex, verticesOnCycles } from "./graph.ts";
import { addressesOf, type Edit, type EntryNode, subjectOf } from "./node.ts";
import type { Address } from "./references.ts";

// A step is the edit that one operation makes: a create, an update or a delete.
// Callers list the steps of one id in the order in which they run: delete, create, updates.

/** An id's delete, or its create and updates together. Seen as an edit, it is their net effect. */
interface Task extends Vertex, Edit {
  readonly rank: string;
  readonly steps: Edit[];
  after: EntryNode | undefined;
}

/** Dependency order, which does not depend on the order of `steps` across ids. */
export function orderSteps(steps: readonly Edit[]): Edit[] {
  const tasks = toTasks(steps);
  return (sort(tasks) ?? sortHalves(tasks)).flatMap((task) => task.steps);
}

/** An entry that is deleted and created again, where either operation lies on a cycle. */
export function replacementOnCycle(steps: readonly Edit[]): EntryNode | undefined {
  const tasks = toTasks(steps);
  const onCycles = verticesOnCycles(connect(tasks));
  return replacements(tasks).find((pair) => pair.some((task) => onCycles.has(task)))?.[0].before;
}

/** The two tasks of a replaced id share a rank, but one follows the other, so they never compete. */
function toTasks(steps: readonly Edit[]): Task[] {
  const tasks: Task[] = [];
  const writes = new Map<string, Task>();
  for (const step of steps) {
    const rank = subjectOf(step).key;
    const earlier = writes.get(rank);
    if (earlier) {
      earlier.steps.push(step);
      earlier.after = step.after;
      continue;
    }
    const task: Task = { rank, before: step.before, after: step.after, steps: [step], followers: [] };
    tasks.push(task);
    if (step.after) writes.set(rank, task);
  }
  return tasks;
}

function replacements(tasks: readonly Task[]): [remove: Task, create: Task][] {
  const deletes = new Map(tasks.filter(isDelete).map((task) => [subjectOf(task).key, task]));
  return tasks.flatMap((task) => {
    const remove = task.after && deletes.get(task.after.key);
    return remove ? [[remove, task]] : [];
  });
}

function isDelete(task: Task): boolean {
  return task.after === undefined;
}

function sort(tasks: readonly Task[]): Task[] | undefined {
  return sortTopologically(connect(tasks)) as Task[] | undefined;
}

/** The order when there is a cycle. A replaced entry must still go before its successor comes. */
function sortHalves(tasks: readonly Task[]): Task[] {
  const replaced = new Set(replacements(tasks).map(([remove]) => remove));
  const sortHalf = (half: Task[], direction: 1 | -1) =>
    sort(half) ?? half.sort((a, b) => direction * ascending(a.rank, b.rank));
  const writes = tasks.filter((task) => !isDelete(task));
  const deletes = tasks.filter((task) => isDelete(task) && !replaced.has(task));
  return [...sortHalf([...replaced], -1), ...sortHalf(writes, 1), ...sortHalf(deletes, -1)];
}

/** Sets each task's followers, and gives the tasks with the junctions between them. */
function connect(tasks: readonly Task[]): Vertex[] {
  for (const task of tasks) task.followers.length = 0;
  for (const [remove, create] of replacements(tasks)) remove.followers.push(create);
  const dependentsAfter = groupBy(tasks, ({ after }) => after?.references);
  const dependentsBefore = groupBy(tasks, ({ before }) => before?.references);
  const addressesIn = (wanted: Map<Address, Task[]>, node: EntryNode | undefined) =>
    node && wanted.size > 0 ? addressesOf(node).filter((address) => wanted.has(address)) : undefined;
  const written = groupBy(tasks, ({ after }) => addressesIn(dependentsAfter, after));
  const deleted = groupBy(tasks.filter(isDelete), ({ before }) => addressesIn(dependentsBefore, before));

  const vertices: Vertex[] = [...tasks];
  const precede = (first: Task[], then: Task[]) => {
    // Going through one junction keeps a group's edges linear in its size. A task on both sides
    // must not wait for itself, so it serves as the junction; two such tasks are a true cycle.
    const waiting = new Set(then);
    const shared = first.find((task) => waiting.has(task));
    const junction: Vertex = shared ?? { followers: [] };
    if (!shared) vertices.push(junction);
    for (const task of first) if (task !== junction) task.followers.push(junction);
    for (const task of then) if (task !== junction) junction.followers.push(task);
  };
  for (const [address, targets] of written) precede(targets, dependentsAfter.get(address) as Task[]);
  for (const [address, targets] of deleted) precede(dependentsBefore.get(address) as Task[], targets);
  return vertices;
}
