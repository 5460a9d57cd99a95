import { type Config, type ConfigSources, loadConfig } from './config.js';

/** For a command that calls no model and posts nothing, in a shell that may lack those settings' variables. */
export function loadOfflineConfig(sources: ConfigSources): Promise<Config> {
  // With them if possible, as their keys are to be masked.
  return loadConfig(sources).catch(() => loadConfig({ ...sources, withoutModels: true }));
}
