BEGIN TRANSACTION;
CREATE TABLE datasets (
	fingerprint TEXT NOT NULL, 
	name TEXT NOT NULL, 
	family TEXT NOT NULL, 
	invariants TEXT NOT NULL, 
	description TEXT NOT NULL, 
	attributes JSON NOT NULL, 
	profile JSON NOT NULL, 
	PRIMARY KEY (fingerprint)
);
INSERT INTO "datasets" VALUES('12dd8c4750c721311325e486aaa63396','people','people-c4c13e','0421b8167c3d2161','','{"task": "node classification", "modality": "graph", "heterogeneity": "homogeneous", "test_nodes": "by id", "ids": "df6389fc28100a24e6a0182d66525870"}','{"node_feature": 1.0, "edge_feature": 0.0, "node_count": 50.0, "edge_count": 112.0, "density": 0.09142857142857143, "connected_components": 1.0, "average_degree": 4.48, "average_degree_centrality": 0.09142857142857143, "average_clustering_coefficient": 0.06357142857142857, "average_eigenvector_centrality": 0.12741593206420193, "degree_assortativity": -0.03551166211388948, "local_average_clustering_coefficient": 0.13277268033559392, "local_average_betweenness_centrality": 0.08812780610274956, "local_average_closeness_centrality": 0.44128266185902976, "local_average_shortest_path_length": 2.349587962836071, "local_graph_diameter": 3.9, "labelled_nodes": 33.0, "num_classes": 2.0, "positive_average_degree": 4.6111111111111125, "positive_degree_above_1": 0.9722222222222223, "positive_degree_above_2": 0.8833333333333333, "node_homophily": 0.7317265951643801, "label_informativeness": 0.1466439751879911, "edge_homophily": 0.7346938775510204, "adjusted_homophily": 0.45485665382969626, "class_homophily": 0.45485665382969626, "balanced_accuracy": 0.727428326914848, "adjusted_accuracy": 0.4548566538296961, "positive_edge_presence": 1.4930772308923568, "attribute_similarity": 0.21428571428571427, "attribute_homophily": 0.19791666666666666, "positive_similarity": 0.44799253034547154, "positive_to_negative_similarity": -0.6995445426208765, "negative_to_positive_similarity": -0.6995445426208765}');
INSERT INTO "datasets" VALUES('837c5baa53e4cb9ebafea68ce5a67234','customers','customers-c2d2fe','','','{"task": "clustering", "modality": "table"}','{"log_rows": 1.7781512503836436, "log_columns": 0.7781512503836436, "categorical_share": 0.3333333333333333, "discrete_share": 0.25, "missing_share": 0.019444444444444445, "skewness": 0.23100480699127018, "kurtosis": 0.716452984364593, "scale_spread": 0.7787499583761399, "correlation": 0.35639635268645864, "log_effective_dimension": 0.5646091095547136, "log_intrinsic_dimension": 0.5106513074916456, "distance_contrast": 0.3536989391584989, "density_spread": 0.22733205208461785, "repeated_share": 0.0}');
INSERT INTO "datasets" VALUES('named/heart','heart','heart','','','{}','{}');
CREATE TABLE headstart_format (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT headstart_format_pkc PRIMARY KEY (version_num)
);
INSERT INTO "headstart_format" VALUES('1');
CREATE TABLE results (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dataset TEXT NOT NULL, 
	space TEXT NOT NULL, 
	space_version INTEGER NOT NULL, 
	config TEXT NOT NULL, 
	settings TEXT NOT NULL, 
	metric TEXT NOT NULL, 
	direction TEXT NOT NULL, 
	status TEXT NOT NULL, 
	validation DOUBLE, 
	test DOUBLE, 
	label_budget BIGINT, 
	fidelity DOUBLE NOT NULL, 
	cost DOUBLE, 
	steps BIGINT, 
	parameters BIGINT, 
	hardware TEXT NOT NULL, 
	seed BIGINT, 
	run TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	UNIQUE (run, number), 
	FOREIGN KEY(dataset) REFERENCES datasets (fingerprint)
);
INSERT INTO "results" VALUES(1,'12dd8c4750c721311325e486aaa63396','gnn',1,'{"adjacency":false,"balanced":false,"depth":1,"dropout":0.5,"input_dropout":0.0,"labels":false,"learning_rate":0.01,"model":"network","norm":"none","propagation":"directed","structure":true,"weight_decay":0.0005,"width":32}','{}','accuracy','maximize','complete',9.0909090909090906063e-01,NULL,24,1.0,2.32589855000014722463e-01,131,3490,'{"cpu":"x86_64","gpu":null,"os":"Linux","threads":1}',1121323794,'e776c323b5524f53a35ac28fe8a20762',1);
INSERT INTO "results" VALUES(3,'837c5baa53e4cb9ebafea68ce5a67234','clusters',1,'{"algorithm":"average linkage","k":2,"scaling":"standard"}','{}','adjusted-rand','maximize','complete',NULL,NULL,NULL,1.0,6.23972000000083681925e-05,NULL,NULL,'{}',0,'837c5baa53e4cb9ebafea68ce5a67234/0/{"algorithm":"average linkage","k":2,"scaling":"standard"}',1);
INSERT INTO "results" VALUES(4,'named/heart','xgb',1,'{"depth":2}','{}','error','minimize','complete',0.3,NULL,NULL,1.0,NULL,NULL,NULL,'{}',NULL,'xgb/heart/error',3700135179243089512);
INSERT INTO "results" VALUES(5,'named/heart','xgb',1,'{"depth":4}','{}','error','minimize','complete',0.1,NULL,NULL,1.0,NULL,NULL,NULL,'{}',NULL,'xgb/heart/error',2756230559929455334);
INSERT INTO "results" VALUES(6,'named/heart','xgb',1,'{"depth":8}','{}','error','minimize','complete',0.2,NULL,NULL,1.0,NULL,NULL,NULL,'{}',NULL,'xgb/heart/error',1233909109759391803);
CREATE INDEX ix_results_space ON results (space);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('results',6);
COMMIT;
