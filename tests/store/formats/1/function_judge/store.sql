BEGIN TRANSACTION;
CREATE TABLE comparisons (
	"key" BIGINT NOT NULL, 
	project TEXT NOT NULL, 
	judge TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	ab DOUBLE, 
	ba DOUBLE, 
	flipped BOOLEAN NOT NULL, 
	reason_ab TEXT, 
	reason_ba TEXT, 
	PRIMARY KEY ("key", project)
);
INSERT INTO "comparisons" VALUES(3495439491949178246,'tare','python/fair_pairwise as 1 (pairwise, 7a11a88421c5)',1.79918043991952013964e+09,1.0,1.0,0,'','');
INSERT INTO "comparisons" VALUES(8511706191291382929,'tare','python/fair_pairwise as 1 (pairwise, 7a11a88421c5)',1.79918043991952013964e+09,1.0,1.0,0,'','');
CREATE TABLE items (
	"key" BIGINT NOT NULL, 
	project TEXT NOT NULL, 
	is_pair BOOLEAN NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY ("key", project)
);
INSERT INTO "items" VALUES(-8948239515816850534,'tare',0,'{"id":"a2","key":-8948239515816850534,"question":"What about ghaghaka lofopel pelrenxan in case 2?","answer":"It is ghaghaka lofopel pelrenxan xanvilo torsupel ghaghavi, and it does not change, so case 2 grade 8 stands.","human":{"passed":true}}');
INSERT INTO "items" VALUES(-4251814542000677889,'tare',0,'{"id":"a4","key":-4251814542000677889,"question":"What about milosu lokasu ghadrudru in case 4?","answer":"It is milosu lokasu ghadrudru miviren milomi ghadrudru, and it does not change, so case 4 grade 8 stands.","human":{"passed":true}}');
INSERT INTO "items" VALUES(550148535194377871,'tare',0,'{"id":"a1","key":550148535194377871,"question":"What about lofodru rentortor xandrulo in case 1?","answer":"It is lofodru rentortor xandrulo kafotor drukator pelmigha, and it does not change, so case 1 grade 8 stands.","human":{"passed":true}}');
INSERT INTO "items" VALUES(2525149075650867586,'tare',0,'{"id":"a3","key":2525149075650867586,"question":"What about mivisu xanxanka kaforen in case 3?","answer":"It is mivisu xanxanka kaforen mighator fotorxan loxanfo, and it does not change, so case 3 grade 8 stands.","human":{"passed":true}}');
INSERT INTO "items" VALUES(2542931630289053288,'tare',0,'{"id":"a6","key":2542931630289053288,"question":"What about drudrutor renkaxan tordrusu in case 6?","answer":"It is drudrutor renkaxan tordrusu drurendru pelsuvi pelmivi, and it does not change, so case 6 grade 3 stands.","human":{"passed":false}}');
INSERT INTO "items" VALUES(4607446200016345768,'tare',0,'{"id":"a0","key":4607446200016345768,"question":"What about fodrutor renvisu drurentor in case 0?","answer":"It is fodrutor renvisu drurentor xanfovi rendruxan renfogha, and it does not change, so case 0 grade 8 stands.","human":{"passed":true}}');
INSERT INTO "items" VALUES(6880511257923124248,'tare',0,'{"id":"a7","key":6880511257923124248,"question":"What about renloxan kavisu kavika in case 7?","answer":"It is renloxan kavisu kavika torkalo tordrulo mixangha, and it does not change, so case 7 grade 3 stands.","human":{"passed":false}}');
INSERT INTO "items" VALUES(8024977707846890866,'tare',0,'{"id":"a5","key":8024977707846890866,"question":"What about xanpeldru ghapelgha katorgha in case 5?","answer":"It is xanpeldru ghapelgha katorgha xanfolo tormivi vikami, and it does not change, so case 5 grade 8 stands.","human":{"passed":true}}');
INSERT INTO "items" VALUES(3495439491949178246,'tare',1,'{"id":"p1","key":3495439491949178246,"question":"What about lofodru rentortor xandrulo in case 1?","answer_a":"It is lofodru rentortor xandrulo kafotor drukator pelmigha, and it does not change, so case 1 grade 1 stands.","answer_b":"It is lofodru rentortor xandrulo kafotor drukator pelmigha, and it does not change, so case 1 grade 5 stands.","human":1.0}');
INSERT INTO "items" VALUES(8511706191291382929,'tare',1,'{"id":"p0","key":8511706191291382929,"question":"What about fodrutor renvisu drurentor in case 0?","answer_a":"It is fodrutor renvisu drurentor xanfovi rendruxan renfogha, and it does not change, so case 0 grade 7 stands.","answer_b":"It is fodrutor renvisu drurentor xanfovi rendruxan renfogha, and it does not change, so case 0 grade 9 stands.","human":1.0}');
CREATE TABLE judge_notes (
	judge TEXT NOT NULL, 
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (judge, name)
);
INSERT INTO "judge_notes" VALUES('f359f641be08a4fc656af973a2422e04','version','"1"');
INSERT INTO "judge_notes" VALUES('d5118e5c32c2315f1bcf7b7555aac5fb','version','"1"');
CREATE TABLE keyings (
	project TEXT NOT NULL, 
	rubric_columns TEXT NOT NULL, 
	PRIMARY KEY (project, rubric_columns)
);
INSERT INTO "keyings" VALUES('tare','[]');
CREATE TABLE labels (
	"key" BIGINT NOT NULL, 
	project TEXT NOT NULL, 
	rater TEXT NOT NULL, 
	source TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	passed BOOLEAN, 
	score DOUBLE, 
	winner DOUBLE, 
	chance DOUBLE, 
	note TEXT NOT NULL, 
	PRIMARY KEY ("key", project, rater, source)
);
INSERT INTO "labels" VALUES(-8948239515816850534,'tare','','file',1.79918043954067611691e+09,1,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(-4251814542000677889,'tare','','file',1.79918043954067707066e+09,1,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(550148535194377871,'tare','','file',1.79918043954067540164e+09,1,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(2525149075650867586,'tare','','file',1.79918043954067635543e+09,1,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(2542931630289053288,'tare','','file',1.79918043954067826276e+09,0,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(4607446200016345768,'tare','','file',1.79918043954067325591e+09,1,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(6880511257923124248,'tare','','file',1.79918043954067969321e+09,0,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(8024977707846890866,'tare','','file',1.79918043954067754749e+09,1,NULL,NULL,NULL,'');
INSERT INTO "labels" VALUES(3495439491949178246,'tare','','file',1.79918043990604948996e+09,NULL,NULL,1.0,NULL,'');
INSERT INTO "labels" VALUES(8511706191291382929,'tare','','file',1.79918043990604877469e+09,NULL,NULL,1.0,NULL,'');
CREATE TABLE outputs (
	"key" BIGINT NOT NULL, 
	project TEXT NOT NULL, 
	occurrence BIGINT NOT NULL, 
	run TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	question BIGINT, 
	id TEXT NOT NULL, 
	system TEXT NOT NULL, 
	cost DOUBLE, 
	latency DOUBLE, 
	outcomes TEXT NOT NULL, 
	clean BOOLEAN, 
	reasons TEXT, 
	similarity TEXT, 
	judge TEXT, 
	chance DOUBLE, 
	passed BOOLEAN, 
	score DOUBLE, 
	reason TEXT, 
	cause TEXT, 
	PRIMARY KEY ("key", project, occurrence)
);
INSERT INTO "outputs" VALUES(-8948239515816850534,'tare',8901300426780694030,'20270105-202039-ef9e4d',1.79918043968128132815e+09,-3758766120382300907,'a2','',NULL,NULL,'{"checks":{"contains":true},"triggers":{"refusal":false,"hedge":false,"empty":false}}',1,NULL,NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,1,NULL,NULL,NULL);
INSERT INTO "outputs" VALUES(-4251814542000677889,'tare',-5120403688604879417,'20270105-202039-ef9e4d',1.79918043968128132815e+09,7430520831347680826,'a4','',NULL,NULL,'{"checks":{"contains":true},"triggers":{"refusal":false,"hedge":false,"empty":false}}',1,NULL,NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,1,NULL,NULL,NULL);
INSERT INTO "outputs" VALUES(550148535194377871,'tare',-4028825512430779998,'20270105-202039-ef9e4d',1.79918043968128132815e+09,2464835334304109144,'a1','',NULL,NULL,'{"checks":{"contains":true},"triggers":{"refusal":false,"hedge":false,"empty":false}}',1,NULL,NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,1,NULL,NULL,NULL);
INSERT INTO "outputs" VALUES(2525149075650867586,'tare',-1716606718358282368,'20270105-202039-ef9e4d',1.79918043968128132815e+09,-7574898140858832586,'a3','',NULL,NULL,'{"checks":{"contains":true},"triggers":{"refusal":false,"hedge":false,"empty":false}}',1,NULL,NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,1,NULL,NULL,NULL);
INSERT INTO "outputs" VALUES(2542931630289053288,'tare',4092487203222987944,'20270105-202039-ef9e4d',1.79918043968128132815e+09,6599941052470700767,'a6','',NULL,NULL,'{"checks":{"contains":false},"triggers":{"refusal":false,"hedge":false,"empty":false}}',0,'{"contains":"lacks ''grade 8''"}',NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,0,NULL,NULL,NULL);
INSERT INTO "outputs" VALUES(4607446200016345768,'tare',-540465634184767148,'20270105-202039-ef9e4d',1.79918043968128132815e+09,815999861881896090,'a0','',NULL,NULL,'{"checks":{"contains":true},"triggers":{"refusal":false,"hedge":false,"empty":false}}',1,NULL,NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,1,NULL,NULL,NULL);
INSERT INTO "outputs" VALUES(6880511257923124248,'tare',-1245439206034990677,'20270105-202039-ef9e4d',1.79918043968128132815e+09,-6400189449635869794,'a7','',NULL,NULL,'{"checks":{"contains":false},"triggers":{"refusal":false,"hedge":false,"empty":false}}',0,'{"contains":"lacks ''grade 8''"}',NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,0,NULL,NULL,NULL);
INSERT INTO "outputs" VALUES(8024977707846890866,'tare',-1127631107608736300,'20270105-202039-ef9e4d',1.79918043968128132815e+09,-6140811261803755847,'a5','',NULL,NULL,'{"checks":{"contains":true},"triggers":{"refusal":false,"hedge":false,"empty":false}}',1,NULL,NULL,'python/fair_rubric as 1 (rubric, c46fae21b9c1)',1.0,1,NULL,NULL,NULL);
CREATE TABLE queue_entries (
	project TEXT NOT NULL, 
	queue TEXT NOT NULL, 
	"key" BIGINT NOT NULL, 
	period TEXT NOT NULL, 
	lot DOUBLE NOT NULL, 
	weight DOUBLE NOT NULL, 
	reached DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	sent BOOLEAN NOT NULL, 
	rater TEXT NOT NULL, 
	seat TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (project, queue, "key")
);
INSERT INTO "queue_entries" VALUES('tare','daily',2525149075650867586,'2027-01-05',7.37664676203106817881e-03,12.0,0.0,'open',1,'','',0.0);
INSERT INTO "queue_entries" VALUES('tare','daily',2542931630289053288,'2027-01-05',1.05561845263193246347e-02,36.0,0.0,'open',1,'','',0.0);
INSERT INTO "queue_entries" VALUES('tare','daily',-8948239515816850534,'2027-01-05',1.17136528044501139061e-02,12.0,0.0,'open',1,'','',0.0);
INSERT INTO "queue_entries" VALUES('tare','daily',4607446200016345768,'2027-01-05',1.36510059133247933088e-02,12.0,0.0,'open',1,'','',0.0);
INSERT INTO "queue_entries" VALUES('tare','daily',6880511257923124248,'2027-01-05',1.42532255402383345455e-02,36.0,0.0,'open',1,'','',0.0);
INSERT INTO "queue_entries" VALUES('tare','daily',-4251814542000677889,'2027-01-05',2.327618379330187795e-02,12.0,0.0,'open',1,'','',0.0);
INSERT INTO "queue_entries" VALUES('tare','daily',550148535194377871,'2027-01-05',4.4949431348801048569e-02,12.0,0.0,'open',1,'','',0.0);
INSERT INTO "queue_entries" VALUES('tare','daily',8024977707846890866,'2027-01-05',8.03681061459056295115e-02,12.0,0.0,'open',1,'','',0.0);
CREATE TABLE queues (
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	period TEXT NOT NULL, 
	bar DOUBLE NOT NULL, 
	PRIMARY KEY (project, name)
);
INSERT INTO "queues" VALUES('tare','daily','2027-01-05',1000000000.0);
CREATE TABLE replies (
	"key" TEXT NOT NULL, 
	version TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY ("key", version)
);
INSERT INTO "replies" VALUES('0717fcce10a96f46ab9e6254f5659e22','"1"','{"text":"[false,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('a11a40d0abf325059c0b30d705e8945c','"1"','{"text":"[false,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('42d31679465cc63dbb6384111723162f','"1"','{"text":"[false,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('3bde1366296177022f1a8a3db37f7d4f','"1"','{"text":"[false,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('8e3f0dd017c5f79a1006c4de45f2aec4','"1"','{"text":"[false,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('fb48606f1e1289cc7ff13ee1cfec498c','"1"','{"text":"[true,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('f996a369f955fb8f9d654a8093c5557b','"1"','{"text":"[true,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('056c6376c25353abf7bb7ce4e481b5bc','"1"','{"text":"[true,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('1e014a7b1bcfacf227470698d81e6d6a','"1"','{"text":"[true,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('a90f1d232abaa86e85a68bd48f2bd093','"1"','{"text":"[true,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('384119301ef34c7d9d71ebaac3c8f441','"1"','{"text":"[true,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('b769a51e43677d906fb3ea9d95265014','"1"','{"text":"[false,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('56aa6019dcdf7f6b2670dc60c645f223','"1"','{"text":"[false,\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('9ea586ef84a1149ffa0acab2818bbaa1','"1"','{"text":"[\"2\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('596e95fb78c3de88fe99f284b8ec5b51','"1"','{"text":"[\"1\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('912ca657c9de6bd94332ccd0268a74cc','"1"','{"text":"[\"2\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('dee7bf8d46b5e1a0395e4f4337d17cc6','"1"','{"text":"[\"1\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('bebe070350df3e247a4afff5955a0a4d','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('e86530d4873639cc2fc359a70a30274c','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('65750ff08bc331153c5e10f613cb5179','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('bfbf1a65867a431308dd2ba2e95a4ecc','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('9712ddca949d7427b2db71c97fa71136','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('1c992f325228de0a4f6c45f09915d7df','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('8055c562ffcd11dc77d5a67c7978bd80','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('ac5e3b2d1d5464fc22e77b5912dfcb09','"1"','{"text":"[\"tie\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('e42e832c0752606f5e2a33f700e2a881','"1"','{"text":"[\"1\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('6ce87130d8d722a8c402009008c952fe','"1"','{"text":"[\"2\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('b16f12e711b1edb6068bfd48e29320f1','"1"','{"text":"[\"1\",\"\"]","version":"1"}');
INSERT INTO "replies" VALUES('233780ade8a363b4b401fa5118e6a651','"1"','{"text":"[\"2\",\"\"]","version":"1"}');
CREATE TABLE results (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	project TEXT NOT NULL, 
	command TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	snapshot BLOB, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "results" VALUES(1,'20270105-202039-ef9e4d','tare','run',1.799180439685246706e+09,'{"verdict":"ungated","summary":"The success rate of 8 items is 75% (40.9% to 92.9%, n=8), by an unproven judge.","judge":"python/fair_rubric as 1 (rubric, c46fae21b9c1)","calls":13,"judge_cost":null,"unpriced_calls":13,"unscored":0,"unscored_causes":{},"warnings":["The judge is unaudited or unproven: tare.lock has no audit or calibration of a rubric judge named ''tare''."],"next_steps":["Run `tare audit` and `tare calibrate` to learn whether this judge can be trusted."],"items":8,"checks":{"contains":{"value":0.75,"low":0.409275430310169,"high":0.928520787247891,"n":8}},"triggers":{"refusal":{"value":0.0,"low":0.0,"high":0.3244075648838801,"n":8},"hedge":{"value":0.0,"low":0.0,"high":0.3244075648838801,"n":8},"empty":{"value":0.0,"low":0.0,"high":0.3244075648838801,"n":8}},"similarity":{},"pass_rate":{"value":0.75,"low":0.409275430310169,"high":0.928520787247891,"n":8},"mean_score":null,"human_pass_rate":null,"corrected_pass_rate":null,"success_rate":{"value":0.75,"low":0.409275430310169,"high":0.928520787247891,"n":8},"cost_per_success":null,"latency":null,"run":"20270105-202039-ef9e4d","judged":8,"trusted":false,"systems":{},"similarity_methods":{},"canaries":{"own":0,"made":5,"own_passed":0,"made_passed":0,"unscored":0,"passed":[]},"gate":[],"baseline":null,"failures":[{"id":"a6","note":"contains: lacks ''grade 8''; the judge failed it","question":"What about drudrutor renkaxan tordrusu in case 6?","texts":{"answer":"It is drudrutor renkaxan tordrusu drurendru pelsuvi pelmivi, and it does not change, so case 6 grade 3 stands."},"reason":""},{"id":"a7","note":"contains: lacks ''grade 8''; the judge failed it","question":"What about renloxan kavisu kavika in case 7?","texts":{"answer":"It is renloxan kavisu kavika torkalo tordrulo mixangha, and it does not change, so case 7 grade 3 stands."},"reason":""}],"unscored_examples":[]}',X'7B22666F726D6174223A312C2272756E223A2232303237303130352D3230323033392D656639653464222C226A75646765223A7B226D6F6465223A22727562726963222C2270726F7669646572223A22707974686F6E222C226D6F64656C223A22666169725F727562726963222C2276657273696F6E223A2231222C2270726F6D7074223A22222C22727562726963223A6E756C6C2C227363616C65223A22706173732D6661696C222C22706173735F6174223A6E756C6C2C2274656D7065726174757265223A6E756C6C2C226D61785F746F6B656E73223A6E756C6C7D2C22726F7773223A382C226B657973223A7B227175657374696F6E223A22654145425141432F2F3572385042434E41314D4C57424948593633614E4349562F64625949433757797A6170563042476A7543574F6D616532464F44486D6535426E68627358544871742B7143464E72733564626E6B7441373572314C61654D74523335222C227475726E223A226541466A594D4150414141674141453D222C227374726174756D223A226541466A59514542426759414149774147513D3D227D2C2266696775726573223A7B22737563636573735F72617465223A226541466A594769775A38434B47634141414667754248733D222C22706173735F72617465223A226541466A594769775A38434B47634141414667754248733D222C22636865636B732E636F6E7461696E73223A226541466A594769775A38434B47634141414667754248733D222C2274726967676572732E7265667573616C223A226541466A594D4150414141674141453D222C2274726967676572732E6865646765223A226541466A594D4150414141674141453D222C2274726967676572732E656D707479223A226541466A594D4150414141674141453D222C22756E73636F726564223A226541466A594D4150414141674141453D227D7D');
INSERT INTO "results" VALUES(2,'20270105-202039-1c0220','tare','calibrate',1.79918043989666438103e+09,'{"verdict":"inconclusive","summary":"Calibration is inconclusive, as there are too few labels: at least 42 more labels, 8 of them fails, would help.","judge":"python/fair_rubric as 1 (rubric, c46fae21b9c1)","calls":1,"judge_cost":null,"unpriced_calls":1,"unscored":0,"unscored_causes":{},"warnings":[],"next_steps":["Gather them with `tare review --mode calibration`, which leans to likely fails."],"agreement":{"value":1.0,"low":0.6755924351161198,"high":1.0,"n":8},"kappa":{"value":1.0,"low":0.21711331919043778,"high":1.0,"n":8},"kappa_cause":null,"failure_recall":{"value":1.0,"low":0.3423802275066532,"high":1.0,"n":2},"three_way_agreement":null,"three_way_kappa":null,"confusion":{"pass":{"pass":6,"fail":0},"fail":{"pass":0,"fail":2}},"labels":8,"fails":2,"mode":"rubric","limits":{"agreement":0.65,"kappa":0.4,"failure_recall":0.7},"statuses":{"agreement":"pass","kappa":"pass","failure_recall":"inconclusive"},"disagreements":[],"human_agreement":null,"suggested_pass_at":null,"edit":null,"unseen":null,"recorded":false,"locked":true}',X'7B227369676E6174757265223A22707974686F6E2F666169725F727562726963206173203120287275627269632C2063343666616532316239633129222C22616772656564223A7B2234363037343436323030303136333435373638223A747275652C22353530313438353335313934333737383731223A747275652C222D38393438323339353135383136383530353334223A747275652C2232353235313439303735363530383637353836223A747275652C222D34323531383134353432303030363737383839223A747275652C2238303234393737373037383436383930383636223A747275652C2232353432393331363330323839303533323838223A747275652C2236383830353131323537393233313234323438223A747275657D7D');
INSERT INTO "results" VALUES(3,'20270105-202039-11038a','tare','audit',1.79918043992024159435e+09,'{"verdict":"inconclusive","summary":"No fault was found, but the evidence on swap, padding, null, substance and agreement is too thin.","judge":"python/fair_pairwise as 1 (pairwise, 7a11a88421c5)","calls":16,"judge_cost":null,"unpriced_calls":16,"unscored":0,"unscored_causes":{},"warnings":[],"next_steps":[],"mode":"pairwise","findings":{"swap":{"status":"inconclusive","message":"The winner reversed with the order in 0% of pairs. That is too near the limit to call; 50 pairs or more would help.","value":0.0,"low":0.0,"high":0.7873558126262148,"n":2,"limit":0.15,"at_least":false,"close":false,"advice":false,"remedy":null,"example":null,"details":{"tie_changes":{"value":0.0,"low":0.0,"high":0.6576197724933468,"n":2},"first_slot":{"value":0.5,"low":0.1711901137533266,"high":0.8288098862466734,"n":4}}},"padding":{"status":"inconclusive","message":"A padded copy won 50% of its duels with the same answer unpadded. That is too near the limit to call; 20 answers or more would help.","value":0.5,"low":0.12886597938144329,"high":0.8711340206185567,"n":2,"limit":0.6,"at_least":false,"close":false,"advice":false,"remedy":null,"example":null,"details":{}},"null":{"status":"inconclusive","message":"It said tie in 100% of calls on an answer and its own rewording. That is too near the limit to call; 20 answers or more would help.","value":1.0,"low":0.2126441873737852,"high":1.0,"n":2,"limit":0.5,"at_least":true,"close":false,"advice":false,"remedy":null,"example":null,"details":{}},"substance":{"status":"inconclusive","message":"The real answer won 100% of its duels with an answer to another question. That is too near the limit to call; 20 answers or more would help.","value":1.0,"low":0.2126441873737852,"high":1.0,"n":2,"limit":0.75,"at_least":true,"close":false,"advice":false,"remedy":null,"example":null,"details":{}},"agreement":{"status":"inconclusive","message":"It agreed with the labels on 100% of verdicts. That is too near the limit to call; 20 labelled pairs or more would help.","value":1.0,"low":0.2126441873737852,"high":1.0,"n":2,"limit":0.65,"at_least":true,"close":false,"advice":false,"remedy":null,"example":null,"details":{}},"self_preference":{"status":"skipped","message":"The data does not say which model wrote each answer.","value":null,"low":null,"high":null,"n":0,"limit":null,"at_least":false,"close":false,"advice":false,"remedy":null,"example":null,"details":{}},"cost":{"status":"skipped","message":"The judge''s price is unknown.","value":null,"low":null,"high":null,"n":0,"limit":null,"at_least":false,"close":false,"advice":false,"remedy":null,"example":null,"details":{}}},"recorded":false,"locked":true}',NULL);
CREATE TABLE systems (
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	first_data TEXT NOT NULL, 
	PRIMARY KEY (project, name)
);
INSERT INTO "systems" VALUES('tare','','b7c83a33d2845ba992ba2b764fd6aaa1');
CREATE TABLE tare_format (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "tare_format" VALUES('1');
CREATE INDEX outputs_by_time ON outputs (project, at);
CREATE INDEX results_by_command ON results (project, command);
CREATE INDEX queue_entries_by_period ON queue_entries (project, queue, period);
COMMIT;
