import type { HarnessOutline } from '../harness.js';
import { cliFactsOf } from '../profiles/cli-facts.js';
import { fileText } from '../snapshot.js';

/** An agent skips a plugin that does not parse without a word, so trials would only show that it changed nothing. */
export async function syntaxFaults({ spec, files, roles }: HarnessOutline): Promise<string[]> {
  if (!spec || !cliFactsOf(spec.profile).module_folders) return [];
  const modules = [...roles].flatMap(([file, role]) => (role !== 'skills' && /\.m?[jt]s$/.test(file) ? file : []));
  if (modules.length === 0) return [];
  const { transform } = await import('esbuild');
  const toleratedFaults = modules.map((file) =>
    transform(fileText(files, file) ?? '', { loader: file.endsWith('ts') ? 'ts' : 'jsx' }).then(
      () => [],
      (error) => {
        if (!error.errors?.length) throw error;
        const [{ text, location }] = error.errors;
        return `${file}:${location?.line ?? 1} does not parse: ${text}. Fix that line.`;
      },
    ),
  );
  return (await Promise.all(toleratedFaults)).flat();
}
