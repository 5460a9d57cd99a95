import { writeFileSync } from 'node:fs';
import { RULES, ruleOf, TARIFFS, termsOf } from './tariffs.mjs';

const name = (rule) => `_${rule.toString(36)}`;
const rules = Array.from({ length: RULES }, (_, rule) => {
  const { free, base, perKg } = termsOf(rule);
  return `function ${name(rule)}(o){if(o.kg>30)return ${base * 9};var w=Math.max(1,Math.ceil(o.kg));return o.total>${free}?0:${base}+w*${perKg}}`;
});
const table = Array.from({ length: TARIFFS }, (_, tariff) => `"T-${tariff}":${name(ruleOf(tariff))}`);
writeFileSync(
  'shipping.min.cjs',
  `"use strict";${rules.join('')}var t={${table.join(',')}};exports.quote=function(n,o){return t[n](o)};\n`,
);
