import { DockerfileParser } from 'dockerfile-ast';

const PLAIN_NAME = /^(?!.*\.\.)\w[\w.:@/-]*$/;

/** The images that a Dockerfile's FROM and `COPY --from` lines name. Any that it cannot work out is left to the engine. */
export function baseImagesOf(text: string): { name: string; platform?: string }[] {
  const dockerfile = DockerfileParser.parse(text);
  const defaults = new Map(
    dockerfile.getInitialARGs().map((arg) => [arg.getProperty()?.getName(), arg.getProperty()?.getValue()]),
  );
  const expand = (word: string) =>
    word.replace(/\$(\w+)|\$\{(\w+)\}/g, (written, bare, braced) => defaults.get(bare ?? braced) ?? written);
  const stages = new Set(['scratch', ...dockerfile.getFROMs().map((from) => from.getBuildStage()?.toLowerCase())]);
  const named = [
    ...dockerfile.getFROMs().map((from) => ({
      name: expand(from.getImage() ?? ''),
      platform: expand(from.getFlags()[0]?.getValue() ?? '') || undefined,
    })),
    ...dockerfile.getCOPYs().map((copy) => ({ name: copy.getFromFlag()?.getValue() ?? '', platform: undefined })),
  ];
  return named.filter(
    ({ name, platform }) =>
      PLAIN_NAME.test(name) && !/^\d+$/.test(name) && !stages.has(name.toLowerCase()) && !platform?.includes('$'),
  );
}
