// These functions run in other Node processes. They travel as source text, so each can use nothing from outside itself.

/** The arguments that make Node call `program`. */
export function nodeArguments<Args extends string[]>(program: (...args: Args) => void, ...args: Args): string[] {
  return ['-e', `(${program})(...${JSON.stringify(args)})`];
}

/** Copies the Node that runs this into a new folder, with its libraries, and its dynamic loader as `ld.so`. */
export function gatherRuntime(folder: string): void {
  const fs = process.getBuiltinModule('node:fs');
  const path = process.getBuiltinModule('node:path');
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  const loaded = sharedObjects.filter((file) => path.isAbsolute(file));
  // A C library works only with its own parts, and programs ask for more of them than Node does.
  const libc = loaded.find((file) => path.basename(file) === 'libc.so.6');
  const parts = ['librt.so.1', 'libutil.so.1', 'libresolv.so.2', 'libnss_files.so.2', 'libnss_dns.so.2'];
  const others = libc ? parts.map((name) => path.join(path.dirname(libc), name)).filter(fs.existsSync) : [];
  fs.mkdirSync(folder, { recursive: true });
  fs.copyFileSync(process.execPath, path.join(folder, 'node'));
  for (const file of new Set([...loaded, ...others])) {
    const name = path.basename(file);
    fs.copyFileSync(file, path.join(folder, name.startsWith('ld-') ? 'ld.so' : name));
  }
}

/** Writes `scripts`, a JSON table of names and texts, into the new folder `bin`, and makes the folder `empty`. */
export function writeScripts(bin: string, scripts: string, empty: string): void {
  const fs = process.getBuiltinModule('node:fs');
  for (const folder of [bin, empty]) fs.mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries<string>(JSON.parse(scripts))) {
    fs.writeFileSync(`${bin}/${name}`, text, { mode: 0o755 });
  }
}

/** Copies a folder to `target`, which appears whole or not at all, however many copies run at once or are killed. */
export function copyOut(source: string, target: string): void {
  const fs = process.getBuiltinModule('node:fs');
  const path = process.getBuiltinModule('node:path');
  const parent = path.dirname(target);
  try {
    if (!fs.existsSync(target)) {
      const partial = fs.mkdtempSync(path.join(parent, 'partial-'));
      fs.cpSync(source, partial, { recursive: true, verbatimSymlinks: true });
      fs.chmodSync(partial, 0o755);
      // Without this, a power cut could keep the new name and lose the contents.
      for (const entry of fs.readdirSync(partial, { recursive: true, withFileTypes: true })) {
        if (!entry.isFile()) continue;
        const file = fs.openSync(path.join(entry.parentPath, entry.name), 'r');
        fs.fsyncSync(file);
        fs.closeSync(file);
      }
      fs.renameSync(partial, target);
    }
    for (const name of fs.readdirSync(parent).filter((name) => name.startsWith('partial-'))) {
      fs.rmSync(path.join(parent, name), { recursive: true, force: true });
    }
  } catch (error) {
    // Another copy may have finished first, and cleared this one away.
    if (fs.existsSync(target)) return;
    console.error((error as Error).message);
    process.exitCode = 1;
  }
}
