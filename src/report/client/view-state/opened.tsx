// What the reader has unfolded. It stays so, or a restored scroll position would fall on other text.

import { type ComponentChildren, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { useRemembered } from './view-state.js';

const Path = createContext('open');

/** A page, or a part of one such as a step. It draws nothing. */
export function Section({ name, children }: { name: string; children: ComponentChildren }) {
  return <Path.Provider value={`${useContext(Path)} ${name}`}>{children}</Path.Provider>;
}

export function useOpen(name: string): [boolean, (isOpen: boolean) => void] {
  return useRemembered(`${useContext(Path)} ${name}`, false);
}
