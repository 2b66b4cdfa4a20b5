// The figures, which cover the whole run.

function showOverview() {
  const { status, histograms } = figures;
  const turns = status.trained_turns + status.masked_turns;
  const rest = ["rejected", "unjudged", "failed"].filter((name) => status[name]).map((name) => `${number(status[name])} ${name}`);
  fill(
    byId("overview"),
    status.stopped_short && make("p.notice", status.stopped_short),
    status.rules_only && make("p.notice", "Judged by the checks alone. No model has read these conversations."),
    status.set_aside && make("p.notice", `${counted(status.set_aside, "broken row")} set aside. The run's log lists them.`),
    make(
      "div.cards",
      tile(number(status.accepted), "accepted", `of ${counted(status.attempts, "attempt")}`),
      tile(number(status.trained_turns), "trained turns", `${percent(status.trained_turns - status.turns_without_reasoning, status.trained_turns)} with reasoning`),
      tile(number(status.masked_turns), "masked turns", status.repaired_turns ? `${number(status.repaired_turns)} repaired` : "kept as context"),
      status.tokens && status.accepted && tile(number(status.tokens / status.accepted), "tokens", "per accepted conversation"),
      status.cost && status.accepted && tile(money(status.cost / status.accepted), "cost", "per accepted conversation"),
    ),
    make(
      "div.cards",
      card(
        "From attempts to trained turns",
        make(
          "div.bars",
          bar("Attempts", status.attempts, status.attempts),
          bar("Accepted", status.accepted, status.attempts, true),
          bar("Their assistant turns", turns, turns),
          bar("Trained", status.trained_turns, turns, true),
        ),
        rest.length && make("p.muted", rest.join(", ")),
      ),
      card("Why attempts were not accepted", tally(status.reasons, "reason") || make("p.muted", "None was turned down.")),
      card("Why turns were masked", tally(status.mask_reasons, "reason") || make("p.muted", "None is masked in an accepted conversation.")),
    ),
    make(
      "div.cards",
      histogram("Assistant turns", histograms.turns),
      histogram("Calls", histograms.calls),
      histogram("Characters", histograms.length),
    ),
    make(
      "div.cards",
      Object.keys(status.scenarios).length && card("Scenarios accepted", tally(status.scenarios, "scenario")),
      Object.keys(status.result_sources).length && card("Where results came from", tally(status.result_sources)),
    ),
    Object.keys(status.usage).length && card("Tokens and cost", make("div.scrolls", usageTable(status))),
  );
}

const card = (title, ...children) => make("div.card", make("h3", title), children);
const tile = (figure, name, note) => make("div.card.tile", make("strong", figure), name, make("span.muted", note));

function bar(label, count, most, withShare) {
  const drawn = make(count ? "div.bar" : "div");
  drawn.style.width = percent(count, most);
  return [make("span", label), make("div", drawn), make("span", withShare && make("span.muted", `${percent(count, most)} · `), number(count))];
}

/** With a `filter`, each name leads to its conversations. */
function tally(counts, filter) {
  const rows = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  const label = (name) => (filter ? button("button.link", () => readWhere(filter, name), name) : name);
  return rows.length && make("div.bars.scrolls", rows.map(([name, count]) => bar(label(name), count, rows[0][1])));
}

function histogram(title, { width, open, accepted, others }) {
  if (!accepted.length) return null;
  const most = Math.max(...accepted.map((count, n) => count + others[n]));
  const range = (n) => {
    if (open && n === accepted.length - 1) return `${number(n * width)} or more`;
    return width === 1 ? number(n) : `${number(n * width)}–${number((n + 1) * width - 1)}`;
  };
  const columns = accepted.map((_, n) => {
    const parts = Object.entries({ accepted, others }).map(([name, counts]) => {
      const part = make(`div.${name}`);
      part.style.height = counts[n] ? `max(2px, ${percent(counts[n], most)})` : "0";
      return part;
    });
    const title = `${range(n)}: ${number(accepted[n])} accepted, ${number(others[n])} not`;
    return Object.assign(make("div", parts), { title });
  });
  const chart = Object.assign(make("div.histogram", columns), { role: "img", ariaLabel: columns.map((column) => column.title).join("; ") });
  const key = make("span", make("span.swatch.accepted"), "accepted", others.some(Boolean) && [make("span.swatch.others"), "not"]);
  const end = range(accepted.length - 1);
  return card([title, make("span.muted.note", `per conversation; tallest: ${number(most)}`)], chart, make("p.muted.spread", make("span", "0"), key, make("span", end)));
}

function usageTable({ usage, cost, accepted }) {
  const names = ["calls", "input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"];
  const total = Object.fromEntries(names.map((name) => [name, Object.values(usage).reduce((sum, used) => sum + used[name], 0)]));
  const rows = [...Object.entries(usage), ["total", { ...total, cost }]].map(([role, used]) => [
    role,
    ...names.map((name) => number(used[name])),
    money(used.cost),
    accepted && used.cost !== null ? money(used.cost / accepted) : "–",
    make("span.muted", figures.models[role]),
  ]);
  return table(["Role", "Calls", "Tokens in", "Cached", "Tokens out", "Reasoning", "Cost", "Per accepted", "Model"], rows);
}
