const goods = ['bolt', 'washer', 'hinge', 'wood glue', 'nut & bolt set', 'screw #8', 'A+ primer', '100% wax'];

export const prices = goods.flatMap((name, i) =>
  ['small', 'medium', 'large', 'bulk'].map((size, j) => [`${name} ${size}`, (1.5 + i * 2.2 + j * 0.75).toFixed(2)]),
);
