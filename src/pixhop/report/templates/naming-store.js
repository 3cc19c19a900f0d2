// Every picture's name: what `pixhop label --apply` has read, and over that, what was typed in this browser since.
// Typed names are kept under the picture's path, so all the tabs and passes of a folder share them.
class NameStore {
  constructor(key, applied, onchange) {
    this.prefix = `pixhop:${key}:`;
    this.applied = new Map(applied); // path -> { name, time }
    this.typed = new Map(history.state?.key === key ? history.state.typed : []); // path -> { name, time, saved }
    this.storage = null;
    this.kept = true; // whether typed names would outlive the tab

    // Chromium can hear of localStorage before it hears of the page. It then gives the page an empty storage, and drops
    // every write in silence. IndexedDB has no such race, so we wait for an answer from it first.
    const answered = (async () => indexedDB.databases())().catch(() => {});
    answered.then(() => {
      this.attempt(() => (this.storage = localStorage));
      this.sync();
      onchange();
    });
    addEventListener("storage", (event) => {
      if (this.read(event.key)) onchange();
    });
  }

  nameOf(path) {
    return (this.isPending(path) ? this.typed : this.applied).get(path)?.name ?? "";
  }

  paths() {
    return [...new Set([...this.applied.keys(), ...this.typed.keys()])];
  }

  // Whether it was typed here and is not applied yet. Once saved, it gives way to a later correction in a file.
  isPending(path) {
    const typed = this.typed.get(path);
    return Boolean(typed) && (!typed.saved || typed.time > (this.applied.get(path)?.time ?? 0));
  }

  pending() {
    return [...this.typed].filter(([path]) => this.isPending(path));
  }

  countUnsaved() {
    return this.pending().filter(([, typed]) => !typed.saved).length;
  }

  set(path, name) {
    if (name === this.nameOf(path)) return;
    // Later than the name that it replaces, whatever the clocks say.
    const time = Math.max(Date.now(), ...[this.typed, this.applied].map((names) => (names.get(path)?.time ?? 0) + 1));
    this.write(path, { name, time, saved: false });
  }

  markSaved() {
    for (const [path, typed] of this.pending()) this.write(path, { ...typed, saved: true });
  }

  // Takes what is newer in the storage, and gives it what is newer here.
  sync() {
    for (const item of Object.keys(this.storage ?? {})) this.read(item);
    for (const [path, typed] of this.typed) this.write(path, typed);
  }

  read(item) {
    if (!item?.startsWith(this.prefix) || !this.storage) return false;
    const path = item.slice(this.prefix.length);
    const [ours, theirs] = [this.typed.get(path), JSON.parse(this.storage.getItem(item))];
    const newer = theirs && (!ours || theirs.time > ours.time || (theirs.time === ours.time && theirs.saved));
    if (newer) this.typed.set(path, theirs);
    return newer;
  }

  write(path, typed) {
    this.typed.set(path, typed);
    this.attempt(() => this.storage?.setItem(this.prefix + path, JSON.stringify(typed)));
  }

  attempt(action) {
    try {
      action();
    } catch {
      this.kept = false; // storage is forbidden or full
    }
  }
}
