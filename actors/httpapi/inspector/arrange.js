// The order in which rows are drawn, which is that in which the model gets them.

export const isSummary = (row) => row.$kind === "compact" || row.$kind === "fold";

// arrange returns items: {row, at, results, inside, isOutside}. Results go with their call, and what has left the context
// goes inside the summary that stands for it. The latest compaction comes first, and leaves an item with isMark where it was made.
export function arrange(rows, tree) {
  const outside = new Set(tree.filter((row) => !row.inContext).map((row) => row.id));
  const latest = rows.findLast((row) => row.$kind === "compact" && !row.dropped);
  let items = [];
  const take = (reaches) => {
    const { true: taken = [], false: left = [] } = Object.groupBy(items, (other) => Boolean(other.isOutside && reaches(other)));
    items = left;
    return taken;
  };
  rows.forEach((row, at) => {
    const last = items.at(-1);
    if (row.$kind === "tool" && last?.row.toolCalls?.some((call) => call.id === row.toolCallId)) {
      last.results.push(row);
      return;
    }
    const item = { row, at, results: [], inside: [], isOutside: outside.has(row.id) };
    if (row === latest) {
      item.inside = take((other) => other.row.$kind === "compact" || other.at < at - (row.keptCount ?? 0));
      const afterPrompt = items.findIndex((other, i) => other.row.$kind !== "system" || other.at !== i);
      items.splice(afterPrompt < 0 ? items.length : afterPrompt, 0, item);
      items.push({ row, at, results: [], inside: [], isMark: true });
      return;
    }
    if (row.$kind === "fold" && !row.dropped) item.inside = take((other) => other.at >= at - row.droppedCount);
    item.isSuperseded = row.$kind === "compact" && !row.dropped;
    items.push(item);
  });
  return items;
}

export const countRows = (items) => items.reduce((sum, item) => sum + 1 + item.results.length + countRows(item.inside), 0);

export const holds = (item, id) => item.row.id === id || item.results.some((row) => row.id === id) || item.inside.some((other) => holds(other, id));
