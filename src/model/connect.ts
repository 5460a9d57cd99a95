import { chat } from './chat.js';
import type { Model, ModelSettings } from './model.js';
import { responses } from './responses.js';
import { ServedModel } from './served-model.js';

/** Sends nothing until the first call. Throws `InputError` when the base URL or key is not well formed. */
export function connectModel(settings: ModelSettings): Model {
  switch (settings.api) {
    case 'chat':
      return new ServedModel(settings, chat);
    case 'responses':
      return new ServedModel(settings, responses);
  }
}
