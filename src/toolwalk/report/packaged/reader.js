// The list of conversations, its search and filters, and the keys.

const PAGE = 100;
const WITH_MASKS = "has a masked turn";
const FILTERS = {
  status: (conversation) => [conversation.status, ...(conversation.messages.some(isMasked) ? [WITH_MASKS] : [])],
  reason: (conversation) => conversation.codes,
  tool: (conversation) => conversation.messages.flatMap(({ calls = [] }) => calls.map((call) => call.name)),
  scenario: (conversation) => [conversation.scenario],
};
const reader = { matches: [], place: 0, listed: 0 };

function showReader() {
  conversations.sort((a, b) => a.index - b.index);
  const all = figures.status.attempts;
  byId("sample").textContent =
    conversations.length === all
      ? `The reader holds every one of the run's ${counted(all, "attempt")}.`
      : `The reader holds a sample of ${number(conversations.length)} of the ${number(all)} attempts: a few for each reason and scenario, and the rest at random. The figures cover them all.`;
  for (const [name, valuesOf] of Object.entries(FILTERS)) {
    const values = [...new Set(conversations.flatMap(valuesOf))].filter(Boolean).sort();
    fill(byId(name), new Option("All", ""), values.map((value) => new Option(value, value)));
    byId(name).disabled = !values.length;
  }
  byId("filters").addEventListener("input", applyFilters);
  byId("clear").addEventListener("click", () => setFilter("search", ""));
  document.addEventListener("keydown", onKey);
  applyFilters();
}

const searchWords = () => byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);

function textOf(conversation) {
  const said = ({ text, reasoning, calls = [], reasons, repair }) => [
    [text, reasoning, reasons, repair && said(repair)],
    calls.map((call) => [call.name, call.text, call.arguments?.map(([path, value]) => [path, value])]),
  ];
  const { id, index, goal, reasons, messages } = conversation;
  return (conversation.searched ??= [id, `#${index}`, goal, reasons, messages.map(said)].flat(Infinity).join("\n").toLowerCase());
}

function applyFilters() {
  const words = searchWords();
  const chosen = Object.entries(FILTERS).filter(([name]) => byId(name).value);
  reader.matches = conversations.filter(
    (conversation) =>
      chosen.every(([name, valuesOf]) => valuesOf(conversation).includes(byId(name).value)) &&
      words.every((word) => textOf(conversation).includes(word)),
  );
  byId("found").textContent = `${number(reader.matches.length)} of ${counted(conversations.length, "conversation")}`;
  reader.listed = 0;
  fill(byId("list")).scrollTop = 0;
  listMore();
  choose(0);
}

function setFilter(name, value) {
  for (const other of ["search", ...Object.keys(FILTERS)]) byId(other).value = "";
  // The sample may hold no example of it.
  if (byId(name).options && ![...byId(name).options].some((option) => option.value === value)) byId(name).add(new Option(value, value));
  byId(name).value = value;
  applyFilters();
}

function readWhere(name, value) {
  setFilter(name, value);
  byId("conversations").scrollIntoView();
  byId("conversation").focus({ preventScroll: true });
}

function listMore() {
  const list = byId("list");
  list.querySelector(".more")?.remove();
  const start = reader.listed;
  const added = reader.matches.slice(start, start + PAGE);
  list.append(...added.map((conversation, n) => make("li", listEntry(conversation, start + n))));
  reader.listed += added.length;
  const left = reader.matches.length - reader.listed;
  if (left) list.append(make("li.more", button("button", () => choose(reader.listed, true), `Show more (${number(left)})`)));
}

function listEntry({ index, status, scenario, messages }, place) {
  const masked = messages.filter(isMasked).length;
  const opening = messages.find((message) => message.role === "user")?.text ?? "(no user message)";
  const badges = [make(`span.badge.${status}`, status), masked && make("span.badge.masked", `${masked} masked`), scenario && make("span.badge", scenario)];
  const entry = button("button", () => choose(place), make("span.line", make("strong", `#${index}`), badges), make("span.opening", opening.slice(0, 200)));
  entry.tabIndex = -1; // the arrows move within the list, so that Tab can leave it
  return entry;
}

function choose(place, withFocus) {
  const list = byId("list");
  reader.place = Math.max(0, Math.min(place, reader.matches.length - 1));
  while (reader.place >= reader.listed && reader.matches.length) listMore();
  Object.assign(list.querySelector("[aria-current]") ?? {}, { ariaCurrent: null, tabIndex: -1 });
  const entry = list.children[reader.place]?.firstChild;
  Object.assign(entry ?? {}, { ariaCurrent: "true", tabIndex: 0 });
  if (withFocus) entry?.focus();
  showConversation(reader.matches[reader.place]);
}

/** After the turn in focus, and then in the following conversations. */
function nextMaskedTurn() {
  const from = Number(document.activeElement.closest("[id^=message-]")?.id.slice("message-".length) ?? -1);
  const { matches, place } = reader;
  for (let step = 0; matches.length && step <= matches.length; step++) {
    const at = (place + step) % matches.length;
    const turn = matches[at].messages.findIndex((message, n) => isMasked(message) && (step > 0 || n > from));
    if (turn < 0) continue;
    if (step) choose(at, true);
    byId(`message-${turn}`).focus({ preventScroll: true });
    return byId(`message-${turn}`).scrollIntoView({ block: "nearest" });
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const move = (step) => () => choose(reader.place + step, true);
  let keys = { "/": () => byId("search").select(), j: move(1), k: move(-1), m: nextMaskedTurn };
  if (event.target.closest("#list")) keys = { ...keys, ArrowDown: move(1), ArrowUp: move(-1) };
  if (event.target.matches("input, select")) keys = event.target.id === "search" ? { Enter: move(0) } : {};
  if (!Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  if (event.key === "/") byId("search").focus();
  keys[event.key]();
}
