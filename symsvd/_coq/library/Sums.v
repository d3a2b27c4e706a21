(* Formulas in entries and sums, and a test that one is zero for all sizes.

   An index is a number that counts the sums around it, innermost first. A sort is a position in the list of sizes,
   and a table is a position in the list of matrices, each a function of its indices. *)
From Coq Require Import QArith.
From mathcomp Require Import ssreflect ssrfun ssrbool eqtype ssrnat seq fintype bigop order ssralg ssrnum.
Set Implicit Arguments. Unset Strict Implicit.
Import GRing.Theory Num.Theory.
Delimit Scope Q_scope with QQ. Close Scope Q_scope.

Inductive factor :=
| Entry of nat & seq nat
(* The mean of the entries at a, b and at b, a. *)
| Both of nat & nat & nat & seq nat
| Delta of nat & nat.
Inductive formula :=
| Ratio of Q | Atom of factor | Add of formula & formula | Mul of formula & formula | Opp of formula
| Sum of nat & formula.
Inductive monomial := Body of seq factor | Over of nat & monomial.
Definition polynomial := seq (Q * monomial).

Definition push (k : nat) (r : nat -> nat) n := if n is n.+1 then r n else k.
Definition under f := push 0 (fun n => (f n).+1).

Definition moved f x := match x with
  | Entry k js => Entry k (map f js) | Both k a b js => Both k (f a) (f b) (map f js) | Delta a b => Delta (f a) (f b)
  end.
Definition matters x := if x is Delta a b then a != b else true.
Fixpoint renamed f m := match m with
  | Body xs => Body (filter matters (map (moved f) xs)) | Over s m => Over s (renamed (under f) m)
  end.

Fixpoint with_factors xs m := match m with
  | Body ys => Body (xs ++ ys) | Over s m => Over s (with_factors (map (moved S) xs) m)
  end.
Fixpoint times m n := match m with Body xs => with_factors xs n | Over s m => Over s (times m (renamed S n)) end.

Definition same_pair (a b c d : nat) := (a == c) && (b == d) || (a == d) && (b == c).
Definition same_factor x y := match x, y with
  | Entry k js, Entry l ks => if k == l then js == ks else false
  | Both k a b js, Both l c d ks => if k == l then same_pair a b c d && (js == ks) else false
  | Delta a b, Delta c d => same_pair a b c d
  | _, _ => false
  end.
Fixpoint without x ys := match ys with
  | [::] => None | y :: ys => if same_factor x y then Some ys else omap (cons y) (without x ys)
  end.
Fixpoint same_factors xs ys := match xs with
  | [::] => nilp ys | x :: xs => if without x ys is Some ys then same_factors xs ys else false
  end.

Fixpoint linked a b m := match m with Body xs => has (same_factor (Delta a b)) xs | Over _ m => linked a.+1 b.+1 m end.
(* A sum over an index that a Delta ties to another one is its term at that other index. *)
Definition summed (sorts : seq nat) s m :=
  if [seq j <- iota 0 (size sorts) | (nth 0 sorts j == s) && linked 0 j.+1 m] is j :: _
  then renamed (push j id) m else Over s m.
(* Of two free indices that a Delta ties, the other factors take the first. *)
Definition tied m (pair : nat * nat) := let: (a, b) := pair in
  if linked a b m then with_factors [:: Delta a b] (renamed (fun j => if j == b then a else j) m) else m.
Definition all_tied count m :=
  let pairs := [seq (a, b) | b <- iota 0 count, a <- iota 0 b] in foldl tied m (flatten (nseq count pairs)).

Definition each f (p : polynomial) : polynomial := [seq (t.1, f t.2) | t <- p].
Definition negated (p : polynomial) : polynomial := [seq (Qopp t.1, t.2) | t <- p].
Definition product (p q : polynomial) : polynomial := [seq (Qmult t.1 u.1, times t.2 u.2) | t <- p, u <- q].
Fixpoint expanded sorts e : polynomial := match e with
  | Ratio c => [:: (c, Body [::])]
  | Atom x => [:: (1%QQ, renamed id (Body [:: x]))]
  | Add a b => expanded sorts a ++ expanded sorts b
  | Mul a b => product (expanded sorts a) (expanded sorts b)
  | Opp a => negated (expanded sorts a)
  | Sum s a => each (summed sorts s) (expanded (s :: sorts) a)
  end.

Definition swapped m := if m is Over s (Over t n) then Over t (Over s (renamed (push 1 (push 0 (addn 2))) n)) else m.
Fixpoint outermost k m := match k, m with k.+1, Over s n => swapped (Over s (outermost k n)) | _, _ => m end.
Fixpoint depth m := if m is Over _ m then (depth m).+1 else 0.
(* The factors with 0 for each summed index. It only cuts the search short. *)
Fixpoint outline m := match m with Body xs => map (moved S) xs | Over _ m => map (moved predn) (outline m) end.
Fixpoint any (test : nat -> bool) k := if k is k.+1 then if any test k then true else test k else false.
(* Whether they are equal in some order of their sums. *)
Fixpoint same m n := match m with
  | Body xs => if n is Body ys then same_factors xs ys else false
  | Over s m => any (fun k =>
      if outermost k n is Over t n then
        if s == t then if same_factors (outline m) (outline n) then same m n else false else false
      else false) (depth n)
  end.

Definition is_nought (c : Q) := if Qnum c is Z0 then true else false.
Fixpoint added c m shape (p : seq (seq factor * (Q * monomial))) := match p with
  | [::] => [:: (shape, (c, m))]
  | (other, (d, n)) as t :: p =>
    if (if same_factors shape other then same m n else false)
    then (if is_nought (Qplus c d) then p else (other, (Qplus c d, n)) :: p) else t :: added c m shape p
  end.
Definition collected (p : polynomial) : polynomial := map snd (foldr (fun t => added t.1 t.2 (outline t.2)) [::] p).
Definition vanishes count p := all (is_nought \o fst) (collected (each (all_tied count) p)).

Local Open Scope ring_scope.

Record world (R : realFieldType) := World {sizes : seq nat; tables : seq (seq nat -> R)}.

Section Values.
Variables (R : realFieldType) (W : world R).

Definition size_of s := nth 1%N (sizes W) s.
Definition table k := nth (fun _ => 0) (tables W) k.
Definition whole (z : Z) : R := match z with
  | Z0 => 0 | Zpos p => (Pos.to_nat p)%:R | Zneg p => - (Pos.to_nat p)%:R
  end.
Global Arguments whole : simpl never.
Definition ratio (c : Q) := whole (Qnum c) / whole (Zpos (Qden c)).
Definition factor_value (r : nat -> nat) x : R := match x with
  | Entry k js => table k (map r js)
  | Both k a b js => (table k (map r [:: a, b & js]) + table k (map r [:: b, a & js])) / 2%:R
  | Delta a b => (r a == r b)%:R
  end.
Fixpoint value r e := match e with
  | Ratio c => ratio c
  | Atom x => factor_value r x
  | Add a b => value r a + value r b
  | Mul a b => value r a * value r b
  | Opp a => - value r a
  | Sum s a => \sum_(k < size_of s) value (push k r) a
  end.
Fixpoint monomial_value r m := match m with
  | Body xs => \prod_(x <- xs) factor_value r x | Over s m => \sum_(k < size_of s) monomial_value (push k r) m
  end.
Definition polynomial_value r (p : polynomial) := \sum_(t <- p) ratio t.1 * monomial_value r t.2.
Definition in_range sorts (r : nat -> nat) := forall j, (j < size sorts -> r j < size_of (nth 0 sorts j))%N.

Lemma in_range_push sorts s r k : in_range sorts r -> (k < size_of s)%N -> in_range (s :: sorts) (push k r).
Proof. by move=> inside small [|j] //= /inside. Qed.

Lemma whole_add_positive p q : whole (Zpos (Pos.add p q)) = whole (Zpos p) + whole (Zpos q).
Proof. by rewrite /whole Pos2Nat.inj_add; apply: natrD. Qed.
Lemma whole_sub_positive p q : whole (Z.pos_sub p q) = whole (Zpos p) - whole (Zpos q).
Proof.
case: Z.pos_sub (Z.pos_sub_discr p q) => [|k|k] ->; first by rewrite subrr.
- by rewrite whole_add_positive addrC addKr.
- by rewrite whole_add_positive opprD addNKr.
Qed.
Lemma whole_add a b : whole (Z.add a b) = whole a + whole b.
Proof.
case: a b => [|p|p] [|q|q]; rewrite ?add0r ?addr0 //.
- exact: whole_add_positive.
- exact: whole_sub_positive.
- by rewrite addrC; apply: whole_sub_positive.
- by rewrite -opprD; congr (- _); apply: whole_add_positive.
Qed.
Lemma whole_mul a b : whole (Z.mul a b) = whole a * whole b.
Proof.
case: a b => [|p|p] [|q|q]; rewrite /whole /= ?mul0r ?mulr0 //.
all: by rewrite ?mulrNN ?mulrN ?mulNr Pos2Nat.inj_mul -natrM.
Qed.
Lemma whole_opp a : whole (Z.opp a) = - whole a.
Proof. by case: a => [|p|p]; rewrite /whole /= ?oppr0 ?opprK. Qed.
Lemma whole_positive p : 0 < whole (Zpos p).
Proof. by rewrite /whole ltr0n; apply/ltP/Pos2Nat.is_pos. Qed.
Lemma ratio_add c d : ratio (Qplus c d) = ratio c + ratio d.
Proof.
rewrite /ratio /Qplus [Qnum _]/= [Qden _]/= Pos2Z.inj_mul whole_add !whole_mul addf_div //.
all: exact/lt0r_neq0/whole_positive.
Qed.
Lemma ratio_mul c d : ratio (Qmult c d) = ratio c * ratio d.
Proof. by rewrite /ratio /Qmult [Qnum _]/= [Qden _]/= Pos2Z.inj_mul !whole_mul mulf_div. Qed.
Lemma ratio_opp c : ratio (Qopp c) = - ratio c.
Proof. by rewrite /ratio /Qopp [Qnum _]/= whole_opp mulNr. Qed.
Lemma ratio_one : ratio 1%QQ = 1.
Proof. exact/divff/lt0r_neq0/whole_positive. Qed.
Lemma ratio_nought c : is_nought c -> ratio c = 0.
Proof. by case: c => [[]] // d _; apply: mul0r. Qed.

Lemma value_ext e r s : r =1 s -> value r e = value s e.
Proof.
elim: e r s => [//|x|a ia b ib|a ia b ib|a ia|t a ia] r s e /=; rewrite ?(ia r s) ?(ib r s) //.
  by case: x => * /=; rewrite ?(eq_map e) ?e.
by apply: eq_bigr => k _; apply: ia => -[].
Qed.
Lemma moved_value f r s x : r \o f =1 s -> factor_value r (moved f x) = factor_value s x.
Proof. by move=> e; case: x => * /=; rewrite -?map_comp ?(eq_map e) -?e. Qed.
Lemma renamed_value m f r s : r \o f =1 s -> monomial_value r (renamed f m) = monomial_value s m.
Proof.
elim: m f r s => [xs|t m ih] f r s e /=; last by apply: eq_bigr => k _; apply: ih => -[|j] //=; apply: e.
rewrite big_filter big_mkcond big_map; apply: eq_bigr => x _; rewrite -(moved_value x e).
by case: (moved f x) => //= a b; case: eqVneq => // ->; rewrite eqxx.
Qed.
Lemma with_factors_value m xs r :
  monomial_value r (with_factors xs m) = monomial_value r (Body xs) * monomial_value r m.
Proof.
elim: m xs r => [ys|s m ih] xs r /=; first exact: big_cat.
rewrite mulr_sumr; apply: eq_bigr => k _; rewrite ih /= big_map; congr (_ * _).
by apply: eq_bigr => x _; apply: moved_value.
Qed.
Lemma times_value m n r : monomial_value r (times m n) = monomial_value r m * monomial_value r n.
Proof.
elim: m n r => [xs|s m ih] n r; first exact: with_factors_value.
by rewrite /= mulr_suml; apply: eq_bigr => k _; rewrite ih (@renamed_value n _ _ r).
Qed.

Lemma same_factor_value r x y : same_factor x y -> factor_value r x = factor_value r y.
Proof.
case: x y => [k js|k a b js|a b] [l ks|l c d ks|c d] //=.
- by case: eqP => // -> /eqP ->.
- by case: eqP => // -> /andP[/orP[] /andP[/eqP -> /eqP ->] /eqP ->] //; rewrite addrC.
- by move=> /orP[] /andP[/eqP -> /eqP ->] //; rewrite eq_sym.
Qed.
Lemma without_value r x ys zs :
  without x ys = Some zs -> \prod_(y <- ys) factor_value r y = factor_value r x * \prod_(z <- zs) factor_value r z.
Proof.
elim: ys zs => //= y ys ih zs; rewrite big_cons; case: ifP => [/(same_factor_value r) -> [->] //|_].
by case: without ih => //= rest /(_ _ erefl) -> [<-]; rewrite big_cons mulrCA.
Qed.
Lemma same_factors_value r xs ys : same_factors xs ys -> monomial_value r (Body xs) = monomial_value r (Body ys).
Proof.
elim: xs ys => [[]|x xs ih ys] //=; case found: without => [zs|] // /ih /= e.
by rewrite big_cons e (without_value r found).
Qed.

Lemma linked_value m a b r : linked a b m -> r a != r b -> monomial_value r m = 0.
Proof.
elim: m a b r => [xs|s m ih] a b r /= link apart; last by apply: big1 => k _; apply: ih link _.
elim: xs link => // x xs ih /orP[/(@same_factor_value r (Delta a b)) e|/ih e]; rewrite big_cons ?e ?mulr0 //.
by rewrite -e /= (negbTE apart) mul0r.
Qed.
Lemma summed_value sorts s m r : in_range sorts r -> monomial_value r (summed sorts s m) = monomial_value r (Over s m).
Proof.
rewrite /summed => inside; case found: filter => [|j rest] //.
have := mem_head j rest; rewrite -found mem_filter mem_iota => /and3P[/andP[/eqP <- link] _ /inside small].
have others : \sum_(k | k != Ordinal small) monomial_value (push k r) m = 0.
  by apply: big1 => k apart; apply: linked_value link _.
by rewrite /= (bigD1 (Ordinal small)) //= others addr0; apply: renamed_value => -[].
Qed.
Lemma tied_value m pair r : monomial_value r (tied m pair) = monomial_value r m.
Proof.
case: pair => a b /=; case: ifP => // link; rewrite with_factors_value /= big_seq1 /=.
case: eqVneq => [e|apart]; last by rewrite mul0r (linked_value link).
by rewrite mul1r; apply: renamed_value => j /=; case: eqP => // ->.
Qed.
Lemma all_tied_value count m r : monomial_value r (all_tied count m) = monomial_value r m.
Proof. by rewrite /all_tied; elim: flatten m => //= pair rest ih m; rewrite ih tied_value. Qed.

Lemma each_value f p r s :
  (forall m, monomial_value r (f m) = monomial_value s m) -> polynomial_value r (each f p) = polynomial_value s p.
Proof. by move=> e; rewrite /polynomial_value big_map; apply: eq_bigr => t _; rewrite e. Qed.
Lemma joined_value p q r : polynomial_value r (p ++ q) = polynomial_value r p + polynomial_value r q.
Proof. exact: big_cat. Qed.
Lemma negated_value p r : polynomial_value r (negated p) = - polynomial_value r p.
Proof. by rewrite /polynomial_value big_map -sumrN; apply: eq_bigr => t _; rewrite ratio_opp mulNr. Qed.
Lemma product_value p q r : polynomial_value r (product p q) = polynomial_value r p * polynomial_value r q.
Proof.
rewrite /polynomial_value big_allpairs_dep mulr_suml; apply: eq_bigr => t _; rewrite mulr_sumr.
by apply: eq_bigr => u _; rewrite ratio_mul times_value mulrACA.
Qed.
Lemma total_value sorts s p r : in_range sorts r ->
  polynomial_value r (each (summed sorts s) p) = \sum_(k < size_of s) polynomial_value (push k r) p.
Proof.
move=> inside; rewrite /polynomial_value big_map exchange_big; apply: eq_bigr => t _.
by rewrite summed_value // mulr_sumr.
Qed.
Lemma expanded_value e sorts r : in_range sorts r -> polynomial_value r (expanded sorts e) = value r e.
Proof.
elim: e sorts r => [c|x|a ia b ib|a ia b ib|a ia|s a ia] sorts r inside.
- by rewrite /polynomial_value big_seq1 /= big_nil mulr1.
- by rewrite /polynomial_value big_seq1 ratio_one mul1r (@renamed_value _ _ _ r) //= big_seq1.
- by rewrite /= joined_value ia // ib.
- by rewrite /= product_value ia // ib.
- by rewrite /= negated_value ia.
- by rewrite /= total_value //; apply: eq_bigr => k _; apply/ia/in_range_push.
Qed.

Lemma swapped_value m r : monomial_value r (swapped m) = monomial_value r m.
Proof.
case: m => // s [] //= t m; rewrite exchange_big; apply: eq_bigr => k _; apply: eq_bigr => l _.
by apply: renamed_value => -[|[]].
Qed.
Lemma outermost_value k m r : monomial_value r (outermost k m) = monomial_value r m.
Proof. by elim: k m r => // k ih [] // s m r; rewrite [LHS]swapped_value; apply: eq_bigr => l _; apply: ih. Qed.
Lemma any_found test k : any test k -> exists l, test l.
Proof. by elim: k => //= k; case: any => [/(_ isT)|_] //; exists k. Qed.
Lemma same_value m n r : same m n -> monomial_value r m = monomial_value r n.
Proof.
elim: m n r => [xs [ys|]|s m ih n] // r; first exact: same_factors_value.
move=> /any_found[k]; rewrite -(outermost_value k n); case: outermost => // t rest.
by case: eqP => // ->; case: ifP => // _ /ih e; apply: eq_bigr => l _; apply: e.
Qed.

Lemma added_value c m shape p r : polynomial_value r (map snd (added c m shape p)) =
  ratio c * monomial_value r m + polynomial_value r (map snd p).
Proof.
rewrite /polynomial_value; elim: p => [|[other [d n]] p ih] /=; first by rewrite big_cons.
case: ifP => [|_]; last by rewrite /= !big_cons ih addrCA.
case: ifP => // _ /(same_value r) ->; rewrite big_cons /= addrA -mulrDl -ratio_add.
by case: ifP => [/ratio_nought ->|_]; rewrite ?big_cons // mul0r add0r.
Qed.
Lemma vanishes_value count p r : vanishes count p -> polynomial_value r p = 0.
Proof.
rewrite /vanishes -(each_value p (fun m => all_tied_value count m r)).
move: (each _ p) => q; have -> : polynomial_value r q = polynomial_value r (collected q).
  by elim: q => // t q ih; rewrite [RHS]added_value -ih; apply: big_cons.
rewrite /polynomial_value; elim: (collected q) => [_|t rest ih /andP[/ratio_nought e /ih]]; first exact: big_nil.
by rewrite big_cons e mul0r add0r.
Qed.
End Values.
