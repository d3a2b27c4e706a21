(* Facts on the signs of formulas, and the rules that give new ones. *)
From Coq Require Import QArith.
From mathcomp Require Import ssreflect ssrfun ssrbool eqtype ssrnat seq fintype bigop order ssralg ssrnum.
Import Order.TTheory GRing.Theory Num.Theory.
From Symsvd Require Import Sums.
Set Implicit Arguments. Unset Strict Implicit.
Close Scope Q_scope.

Inductive sign := Zero | Positive | NotNegative | NotZero | Unknown.
Definition implies s t := match s, t with
  | _, Unknown | Zero, (Zero | NotNegative) | Positive, (Positive | NotNegative | NotZero)
  | NotNegative, NotNegative | NotZero, NotZero => true
  | _, _ => false
  end.
Definition sign_of_sum s t := match s, t with
  | Zero, u | u, Zero => u
  | Positive, (Positive | NotNegative) | NotNegative, Positive => Positive
  | NotNegative, NotNegative => NotNegative
  | _, _ => Unknown
  end.
Definition sign_of_product s t := match s, t with
  | Zero, _ | _, Zero => Zero
  | Positive, u | u, Positive => u
  | NotNegative, NotNegative => NotNegative
  | NotZero, NotZero => NotZero
  | _, _ => Unknown
  end.
Definition sign_of_square s := if implies s NotZero then Positive else NotNegative.
Definition sign_of_total s := if s is NotZero then Unknown else s.
Definition sign_of_ratio (c : Q) := match Qnum c with Z0 => Zero | Zpos _ => Positive | Zneg _ => NotZero end.

(* For all indices of these sorts, the formula has this sign. *)
Record fact := Fact {fact_sign : sign; fact_sorts : seq nat; fact_formula : formula}.

(* A formula that is put together so that its sign shows. `Cite k js` is the fact k at the indices js. *)
Inductive reason :=
| Any of formula | Number of Q | Equal of nat & nat | Cite of nat & seq nat
| Plus of reason & reason | Times of reason & reason | Square of reason | Total of nat & reason.

Fixpoint read (facts : seq fact) sorts why : sign * polynomial := match why with
  | Any e => (Unknown, expanded sorts e)
  | Number c => (sign_of_ratio c, expanded sorts (Ratio c))
  | Equal a b => (NotNegative, expanded sorts (Atom (Delta a b)))
  | Cite k js =>
    let: Fact s own e := nth (Fact Unknown [::] (Ratio 0%QQ)) facts k in
    if all (gtn (size sorts)) js && (map (nth 0 sorts) js == own)
    then (s, each (renamed (nth 0 js)) (expanded own e)) else (Unknown, [::])
  | Plus a b => let: (s, p) := read facts sorts a in let: (t, q) := read facts sorts b in (sign_of_sum s t, p ++ q)
  | Times a b =>
    let: (s, p) := read facts sorts a in let: (t, q) := read facts sorts b in (sign_of_product s t, product p q)
  | Square a => let: (s, p) := read facts sorts a in (sign_of_square s, product p p)
  | Total sort a => let: (s, p) := read facts (sort :: sorts) a in (sign_of_total s, each (summed sorts sort) p)
  end.
Definition shows facts why goal := let: (s, p) := read facts (fact_sorts goal) why in
  implies s (fact_sign goal)
  && vanishes (size (fact_sorts goal)) (expanded (fact_sorts goal) (fact_formula goal) ++ negated p).

Local Open Scope ring_scope.

Section Rules.
Variables (R : realFieldType) (W : world R).

Definition has_sign s (x : R) : Prop := match s with
  | Zero => x = 0 | Positive => 0 < x | NotNegative => 0 <= x | NotZero => x != 0 | Unknown => True
  end.
Definition holds f := forall r, in_range W (fact_sorts f) r -> has_sign (fact_sign f) (value W r (fact_formula f)).

(* Every list of facts ends in this: no size is 0. *)
Inductive all_hold : seq fact -> Prop :=
| Sized : all (leq 1) (sizes W) -> all_hold [::]
| With f facts : holds f -> all_hold facts -> all_hold (f :: facts).

(* MathComp 1 and 2 have different names for these two. *)
Lemma positive_plus (x y : R) : 0 < x -> 0 <= y -> 0 < x + y.
Proof. by move=> positive above; apply: (lt_le_trans positive); rewrite -subr_ge0 addrC addKr. Qed.
Lemma equal_roots (x y : R) : 0 <= x -> 0 <= y -> x ^+ 2 = y ^+ 2 -> x = y.
Proof. by move=> first second e; apply/le_anti; rewrite -(ler_sqr first second) -(ler_sqr second first) e lexx. Qed.

Lemma implied s t x : implies s t -> has_sign s x -> has_sign t x.
Proof. by case: s; case: t => //= _; [move=> -> | apply: ltW | apply: lt0r_neq0]. Qed.
Lemma sum_sign s t x y : has_sign s x -> has_sign t y -> has_sign (sign_of_sum s t) (x + y).
Proof.
case: s; case: t => //= a b; try by rewrite ?a ?add0r // b addr0.
- exact: addr_gt0.
- exact: positive_plus.
- by rewrite addrC; apply: positive_plus.
- exact: addr_ge0.
Qed.
Lemma product_sign s t x y : has_sign s x -> has_sign t y -> has_sign (sign_of_product s t) (x * y).
Proof.
case: s; case: t => //= a b; try by [rewrite a mul0r | rewrite b mulr0].
all: by [apply: mulr_gt0 | apply: mulr_ge0 => //; apply: ltW | apply: mulf_neq0 => //; apply: lt0r_neq0].
Qed.
Lemma square_sign s x : has_sign s x -> has_sign (sign_of_square s) (x * x).
Proof.
rewrite /sign_of_square -expr2; case: ifP => [e /(implied e) /=|_ _]; last exact: sqr_ge0.
by rewrite exprn_even_gt0.
Qed.
Lemma total_sign s n (x : 'I_n -> R) : (0 < n)%N -> (forall k, has_sign s (x k)) -> has_sign (sign_of_total s) (\sum_k x k).
Proof.
case: s => //= some all; [exact: big1 | | exact: sumr_ge0].
by rewrite (bigD1 (Ordinal some)) //=; apply: positive_plus => //; apply: sumr_ge0 => k _; apply: ltW.
Qed.
Lemma ratio_sign c : has_sign (sign_of_ratio c) (ratio R c).
Proof.
have positive n d : 0 < ratio R (Zpos n # d) by apply: divr_gt0; apply: whole_positive.
case: c => [[|n|n] d] //=; first exact: ratio_nought.
by rewrite (ratio_opp R (Zpos n # d)) oppr_eq0 lt0r_neq0.
Qed.

Lemma no_size_is_zero facts s : all_hold facts -> (0 < size_of W s)%N.
Proof. by elim=> // /(all_nthP 1%N) all; rewrite /size_of; case: (ltnP s (size (sizes W))) => [/all|/(nth_default 1%N) ->]. Qed.
Lemma each_holds facts k : all_hold facts -> holds (nth (Fact Unknown [::] (Ratio 0%QQ)) facts k).
Proof. by move=> all; elim: all k => [_|f rest first _ ih] [|k] //=. Qed.

Lemma read_sign facts why sorts r : all_hold facts -> in_range W sorts r ->
  has_sign (read facts sorts why).1 (polynomial_value W r (read facts sorts why).2).
Proof.
move=> all; elim: why sorts r => [//|c|a b|k js|a ia b ib|a ia b ib|a ia|s a ia] sorts r inside.
- by rewrite (@expanded_value _ _ (Ratio c) sorts) //; apply: ratio_sign.
- by rewrite (@expanded_value _ _ (Atom (Delta a b)) sorts) //; apply: ler0n.
- rewrite /=; case: nth (@each_holds _ k all) => s own e cited; case: andP => //= -[/(all_nthP 0%N) small /eqP fit].
  have there : in_range W own (r \o nth 0%N js).
    by move=> j; rewrite -fit size_map => early; rewrite (nth_map 0%N) //; apply/inside/small.
  rewrite (each_value _ (fun m => @renamed_value _ W m (nth 0%N js) r _ (frefl _))).
  by rewrite expanded_value //; apply: cited.
- move: (ia _ _ inside) (ib _ _ inside) => /=; case: read => s p; case: read => t q.
  by rewrite /= joined_value; apply: sum_sign.
- move: (ia _ _ inside) (ib _ _ inside) => /=; case: read => s p; case: read => t q.
  by rewrite /= product_value; apply: product_sign.
- by move: (ia _ _ inside) => /=; case: read => s p; rewrite /= product_value; apply: square_sign.
- move: (ia (s :: sorts)) => /=; case: read => t p /= ih; rewrite total_value //.
  by apply: total_sign (no_size_is_zero _ all) _ => k; apply/ih/in_range_push.
Qed.

Lemma by_reason facts why goal : all_hold facts -> shows facts why goal -> holds goal.
Proof.
move=> all shown r inside; move: shown (read_sign why all inside); rewrite /shows; case: read => s p /=.
move=> /andP[strong /(vanishes_value W r)]; rewrite joined_value negated_value expanded_value // => /subr0_eq ->.
exact: implied.
Qed.

Section Formulas.
Variables (sorts : seq nat) (a b : formula).
Notation known_as s e := (holds (Fact s sorts e)).

Lemma by_cancelling : known_as NotZero a -> known_as Zero (Mul a b) -> known_as Zero b.
Proof. by move=> some none r inside; apply: (mulfI (some r inside)); rewrite mulr0; apply: none. Qed.
Lemma by_scaling s : known_as Positive a -> known_as s (Mul a b) -> known_as s b.
Proof.
move=> /(_ _ _) /= positive known r inside; have := positive r inside; rewrite -invr_gt0 => inverse.
have := @product_sign Positive s _ _ inverse (known r inside).
by rewrite /= (mulKf (lt0r_neq0 (positive r inside))); case: (s).
Qed.
Lemma by_factor : known_as NotZero (Mul a b) -> known_as NotZero a.
Proof. by move=> some r /some /=; rewrite mulf_eq0 negb_or => /andP[]. Qed.
Lemma by_both : known_as NotNegative a -> known_as NotNegative (Opp a) -> known_as Zero a.
Proof. by move=> above below r inside; apply/le_anti; rewrite -oppr_ge0 (above r inside) (below r inside). Qed.
Lemma by_strictness : known_as NotNegative a -> known_as NotZero a -> known_as Positive a.
Proof. by move=> above some r inside; rewrite /= lt0r (above r inside) (some r inside). Qed.
Lemma by_square : known_as Zero (Mul a a) -> known_as Zero a.
Proof. by move=> none r /none /= /eqP; rewrite mulf_eq0 orbb => /eqP. Qed.
Lemma by_terms s : holds (Fact NotNegative (s :: sorts) a) -> known_as Zero (Sum s a) -> holds (Fact Zero (s :: sorts) a).
Proof.
move=> above none r inside; have outer : in_range W sorts (r \o S) by move=> j; apply: (inside j.+1).
have each (k : 'I_(size_of W s)) : true -> 0 <= value W (push k (r \o S)) a by move=> _; apply/above/in_range_push.
have := @psumr_eq0P _ _ _ _ each (none _ outer) (Ordinal (inside 0%N isT)) isT.
by rewrite /= (@value_ext _ _ a _ r) // => -[].
Qed.
Lemma by_squares s : implies s NotNegative -> known_as NotNegative a -> (s = Zero -> known_as NotNegative b) ->
  known_as s (Add (Mul a a) (Opp (Mul b b))) -> known_as s (Add a (Opp b)).
Proof.
move=> ordered first second squares r inside; move: (squares r inside) (first r inside) => /=; rewrite -!expr2.
have := ler_norm (value W r b); clear squares first; case: s ordered second inside => //= _ second inside bound.
- by move=> /subr0_eq e above; rewrite (equal_roots above (second erefl r inside) e) subrr.
- rewrite !subr_gt0 -[_ b ^+ 2]real_normK ?num_real // => e above.
  by apply: le_lt_trans bound _; rewrite -ltr_sqr ?nnegrE.
- rewrite !subr_ge0 -[_ b ^+ 2]real_normK ?num_real // => e above.
  by apply: le_trans bound _; rewrite -ler_sqr ?nnegrE.
Qed.

Lemma by_equal_squares : known_as NotNegative a -> known_as NotNegative b ->
  known_as Zero (Add (Mul a a) (Opp (Mul b b))) -> known_as Zero (Add a (Opp b)).
Proof. by move=> first second; apply: by_squares. Qed.
Lemma by_larger_square s : implies Positive s && implies s NotNegative -> known_as NotNegative a ->
  known_as s (Add (Mul a a) (Opp (Mul b b))) -> known_as s (Add a (Opp b)).
Proof. by case: s => // _ first; apply: by_squares. Qed.

(* These take a table whose entries are, by computation, a function of a formula. *)
Lemma reciprocal : (forall r, value W r b = (value W r a)^-1) -> known_as NotZero a -> known_as Zero (Add (Mul a b) (Ratio (-1)%QQ)).
Proof. by move=> e some r /some /= nonzero; rewrite e divff // (ratio_opp R 1%QQ) ratio_one subrr. Qed.
Lemma mean : (forall r, value W r b = value W r a / 2%:R) -> known_as Zero (Add a (Opp (Add b b))).
Proof. by move=> e r _; rewrite /= e -splitr subrr. Qed.
End Formulas.
End Rules.

Section Roots.
Variables (R : rcfType) (W : world R) (sorts : seq nat) (a b : formula).
Hypothesis is_root : forall r, value W r b = Num.sqrt (value W r a).

Lemma root_sign : holds W (Fact NotNegative sorts b).
Proof. by move=> r _; rewrite /= is_root sqrtr_ge0. Qed.
Lemma root_squared : holds W (Fact NotNegative sorts a) -> holds W (Fact Zero sorts (Add (Mul b b) (Opp a))).
Proof. by move=> above r /above /= known; rewrite is_root -expr2 sqr_sqrtr // subrr. Qed.
End Roots.
