import { permissionAndHookProblems } from '../../config/permission-rules.js';
import { parseSettings } from '../../harness/external/settings.js';
import { MODEL_KEY } from '../../harness/load/load.js';
import { registrationFormat, subAgentFormat } from '../../harness/load/registration.js';
import { error, type Finding, type FindingLocation, fromFault, warning } from '../finding.js';

export function checkParses(rule: string, file: string, text: string): Finding[] {
  try {
    parseSettings(file, text);
    return [];
  } catch (fault) {
    return [fromFault(rule, file, fault)];
  }
}

/** The settings in a registration, or a sub-agent's config, for which the built-in agent would refuse to load it. */
export function checkBuiltInSettings(
  content: object,
  isSubAgent: boolean,
  placeOf: (...at: (string | number)[]) => FindingLocation,
): Finding[] {
  const format = isSubAgent ? subAgentFormat : registrationFormat;
  const isKnown = (key: string) => Object.hasOwn(format.definition.properties, key);
  const unknown = Object.keys(content)
    .filter((key) => !isKnown(key))
    .map((key) =>
      MODEL_KEY.test(key)
        ? error('broken-registration', placeOf(key), `it sets ${key}, but the model is fixed`, 'Move it to ahe.yaml.')
        : warning(
            'unknown-key',
            placeOf(key),
            `the built-in agent refuses the key ${key}`,
            'Remove it, unless another framework runs this harness.',
          ),
    );
  const known = Object.fromEntries(Object.entries(content).filter(([key]) => isKnown(key)));
  const misshapen = format.faults(known);
  const faults = misshapen.length > 0 ? misshapen : permissionAndHookProblems(known);
  return [
    ...unknown,
    ...faults.map(({ at, problem }) =>
      error(
        'broken-registration',
        placeOf(...at),
        problem.replace(/\.$/, ''),
        'docs/reference/harness.md has the keys.',
      ),
    ),
  ];
}
