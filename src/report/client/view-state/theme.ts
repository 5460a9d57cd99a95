import { recall, remember } from './view-state.js';

const { style } = document.documentElement;

/** Until the reader picks one, the theme is their system's. */
export function restoreTheme(): void {
  style.colorScheme = recall<string>('theme', 'localStorage') ?? '';
}

export function switchTheme(): void {
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
  remember('theme', style.colorScheme, 'localStorage');
}
